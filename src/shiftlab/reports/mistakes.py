"""A model's answers beside the truth: which are wrong, and whether its confidence knows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

BINS = 10


class Answer(NamedTuple):
    path: Path
    truth: str
    label: str
    confidence: float
    unknown: bool | None  # None, as is the next, for a model without the flag
    likeness: float | None  # to the nearest class


class Reliability(NamedTuple):
    """For each tenth of confidence that holds any answer."""

    counts: np.ndarray
    confidence: np.ndarray
    accuracy: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(abs(self.confidence - self.accuracy), weights=self.counts))


def reliability(answers: Sequence[Answer]) -> Reliability:
    confidence, is_right = np.array([(a.confidence, a.label == a.truth) for a in answers]).T
    bins = np.unique(np.minimum(BINS * confidence // 1, BINS - 1), return_inverse=True)[1]
    counts = np.bincount(bins)
    return Reliability(counts, *(np.bincount(bins, x) / counts for x in (confidence, is_right)))


def mistakes(answers: Sequence[Answer]) -> list[Answer]:
    """The most confident first."""
    return sorted((a for a in answers if a.label != a.truth), key=lambda a: -a.confidence)
