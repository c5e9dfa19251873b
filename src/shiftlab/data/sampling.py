"""Which rows make up a step's batch. Each rule is a pure function of the seed and the step."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from shiftlab.seeding import generator

Sampler = Callable[[Sequence[int], int, int, int], np.ndarray]


def pooled(domain_sizes: Sequence[int], batch_size: int, seed: int, step: int) -> np.ndarray:
    """One batch from all domains together, with replacement."""
    return generator(seed, "source", step).integers(sum(domain_sizes), size=batch_size)


def per_domain(domain_sizes: Sequence[int], batch_size: int, seed: int, step: int) -> np.ndarray:
    """One batch from each domain in turn, with replacement."""
    ends = np.cumsum(domain_sizes)[:, None]
    starts = ends - np.array(domain_sizes)[:, None]
    shape = len(domain_sizes), batch_size
    return generator(seed, "source", step).integers(starts, ends, size=shape).ravel()


def by_weight(weights: np.ndarray, batch_size: int, seed: int, step: int, role: str) -> np.ndarray:
    """With replacement, each row in proportion to its weight."""
    chances = weights.astype(np.float64) / weights.sum(dtype=np.float64)
    return generator(seed, role, step).choice(len(weights), batch_size, p=chances)


def steps_per_epoch(size: int, batch_size: int) -> int:
    return max(1, size // batch_size)


def in_epochs(domain_sizes: Sequence[int], batch_size: int, seed: int, step: int) -> np.ndarray:
    """Shuffled passes without their last partial batch. Too few rows are repeated to fill one."""
    size = sum(domain_sizes)
    epoch, batch = divmod(step, steps_per_epoch(size, batch_size))
    rows = _shuffled(size, seed, epoch)[batch * batch_size : (batch + 1) * batch_size]
    return np.resize(rows, batch_size)


@lru_cache(maxsize=2)
def _shuffled(size: int, seed: int, epoch: int) -> np.ndarray:
    return generator(seed, "target", epoch).permutation(size)
