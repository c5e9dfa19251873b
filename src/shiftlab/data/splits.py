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
