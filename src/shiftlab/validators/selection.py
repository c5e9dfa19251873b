"""Which checkpoints may win, and the rule that turns their scores into a choice."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

SOURCE_ACCURACY = "validator/source_accuracy"
ROUNDING = 1e-12  # so that an accuracy of exactly the threshold passes


def candidates(history: pd.DataFrame, warmup_steps: int, source_only_may_win: bool) -> pd.DataFrame:
    """The rows of a run's history that may win: step 0 if allowed, and those after any warm-up.

    They gain `source_ratio`, their source accuracy over step 0's. Without that, it is infinite.
    """
    steps, accuracy = history["step"], history.get(SOURCE_ACCURACY)
    has_start = steps.iat[0] == 0 and accuracy is not None and accuracy.iat[0] > 0
    table = history.assign(source_ratio=accuracy / accuracy.iat[0] if has_start else math.inf)
    return table[((steps == 0) & source_only_may_win) | (steps > warmup_steps)]


def reaches(ratio: Any, threshold: float) -> Any:
    """Whether a number, or each of an array's, passes the threshold."""
    return ratio >= threshold - ROUNDING


def select(scores: Iterable[float], ratios: Iterable[float], threshold: float) -> int | None:
    """The position of the first highest finite score whose source ratio reaches the threshold."""
    eligible = {
        index: score
        for index, (score, ratio) in enumerate(zip(scores, ratios, strict=True))
        if math.isfinite(score) and reaches(ratio, threshold)
    }
    return max(eligible, key=eligible.__getitem__, default=None)
