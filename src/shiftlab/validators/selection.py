"""The rule that turns scores into a choice."""

import math
from collections.abc import Sequence

ROUNDING = 1e-12  # so that an accuracy of exactly the threshold passes


def select(
    scores: Sequence[float], source_accuracies: Sequence[float], min_source_accuracy: float
) -> int | None:
    """The first highest finite score among the candidates that keep enough source accuracy."""
    eligible = [
        index
        for index, (score, accuracy) in enumerate(zip(scores, source_accuracies, strict=True))
        if math.isfinite(score) and accuracy >= min_source_accuracy - ROUNDING
    ]
    return max(eligible, key=scores.__getitem__, default=None)
