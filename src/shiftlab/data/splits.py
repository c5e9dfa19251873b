"""Which rows are held out."""

import numpy as np


def hold_out_by_class(labels: np.ndarray, rng: np.random.Generator, parts: int = 5) -> np.ndarray:
    """A mask of the held-out fifth, or of one in any other number of parts.

    4n // 5 rows train, shared among the classes by largest remainder. This gives the split sizes
    of the adaptation paper's Table 11, which rounding within each class does not.
    """
    _, class_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    train_size = (parts - 1) * len(labels) // parts
    quotas, remainders = np.divmod(sizes * train_size, len(labels))
    quotas[np.argsort(-remainders, kind="stable")[: train_size - quotas.sum()]] += 1

    held_out = np.ones(len(labels), dtype=bool)
    for index, quota in enumerate(quotas):
        held_out[rng.permutation(np.flatnonzero(class_of == index))[:quota]] = False
    return held_out


def hold_out_units(units: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of about a fifth of each class. Rows of one unit, numbered from 0, stay together.

    No class gives up more than half, so the rarest still trains.
    """
    _, class_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    wanted, held = np.maximum(1, np.round(sizes / 5)), np.zeros_like(sizes)
    members = np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])
    held_out = np.zeros(len(labels), dtype=bool)
    for unit in rng.permutation(len(members)):
        counts = np.bincount(class_of[members[unit]], minlength=len(sizes))
        lacking = (held < wanted) & (counts > 0)
        # Once a unit's commonest class has its share, only a class with nothing yet may ask.
        is_needed = lacking[counts.argmax()] or (lacking & (held == 0)).any()
        if is_needed and (2 * (held + counts) <= sizes).all():
            held += counts
            held_out[members[unit]] = True
    return held_out
