"""Randomness as a pure function of the seed and of what it is for.

No generator's state has to be saved, and a draw never depends on what ran before it: a resume,
a warm cache and another number of loader workers all leave the results as they were.
"""

import hashlib

import numpy as np


def derive_seed(*purpose: int | str) -> int:
    return int.from_bytes(hashlib.blake2b(repr(purpose).encode(), digest_size=7).digest())


def generator(*purpose: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*purpose))


def some_rows(size: int, limit: int, purpose: str) -> np.ndarray:
    """Up to `limit` of `size` rows, ascending."""
    return np.sort(generator(purpose).permutation(size)[:limit])
