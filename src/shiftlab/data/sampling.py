"""Which rows make up a step's batch. Each rule is a pure function of the seed and the step."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from shiftlab.seeding import generator

# The last argument gives each row's class or group, if each is to be drawn equally often.
Sampler = Callable[[Sequence[int], int, int, int, np.ndarray | None], np.ndarray]


def pooled(
    sizes: Sequence[int], batch_size: int, seed: int, step: int, kinds: np.ndarray | None = None
) -> np.ndarray:
    """One batch from all domains together, with replacement."""
    if kinds is not None:
        return _balanced(kinds, batch_size, seed, step, "source")
    return generator(seed, "source", step).integers(sum(sizes), size=batch_size)


def per_domain(
    sizes: Sequence[int], batch_size: int, seed: int, step: int, kinds: np.ndarray | None = None
) -> np.ndarray:
    """One batch from each domain in turn, with replacement."""
    ends = np.cumsum(sizes)
    starts = ends - sizes
    if kinds is not None:
        bounds = zip(starts, ends, strict=True)
        return np.concatenate(
            [a + _balanced(kinds[a:b], batch_size, seed, step, f"source {a}") for a, b in bounds]
        )
    shape = len(sizes), batch_size
    return generator(seed, "source", step).integers(starts[:, None], ends[:, None], shape).ravel()


def _balanced(kinds: np.ndarray, batch_size: int, seed: int, step: int, role: str) -> np.ndarray:
    return by_weight(1 / np.bincount(kinds)[kinds], batch_size, seed, step, role)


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
