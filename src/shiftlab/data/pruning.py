"""Training on the share of each domain that scores highest."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftlab.data.task import Task


def kept_count(size: int, share: float) -> int:
    return max(1, math.floor(round(share * size, 9)))  # 0.29 · 100 is not quite 29


def pruned(task: Task, scores: Sequence[np.ndarray], share: float) -> Task:
    """`scores` has a value per row of each part of src_train. The earlier row wins a tie."""
    parts = [
        part.subset(np.sort(np.argsort(-own, kind="stable")[: kept_count(len(own), share)]))
        for part, own in zip(task.src_train, scores, strict=True)
    ]
    return replace(task, src_train=tuple(parts))
