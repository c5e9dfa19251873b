from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from shiftlab.validators.accuracy import micro_accuracy
from shiftlab.validators.pool import Pool, PoolValidator


class EnsV(PoolValidator):
    """Hu et al. 2024: agreement with the labels that the whole pool's mean prediction gives."""

    reads = ("target_train",)

    def score_pool(self, pool: Pool) -> np.ndarray:
        return agreements(pool, ensemble_labels(pool, range(len(pool))), micro_accuracy)


def agreements(
    pool: Pool, labels: Tensor, accuracy: Callable[[Tensor, Tensor], float]
) -> np.ndarray:
    """Each checkpoint's accuracy on the target, if these were its labels."""
    predictions = (pool.target_logits(row).argmax(dim=1) for row in range(len(pool)))
    return np.array([accuracy(each, labels) for each in predictions])


def ensemble_labels(pool: Pool, rows: Iterable[int]) -> Tensor:
    """argmax of the mean P. It holds one member in memory at a time."""
    members = (pool.target_logits(row).double().softmax(dim=1) for row in rows)
    return sum(members, torch.zeros(())).argmax(dim=1)
