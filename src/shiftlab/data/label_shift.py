"""Thinning a target's classes, so that their shares differ from the source's."""

from collections.abc import Callable

import numpy as np

from shiftlab.errors import UserError

TAIL_RATIO = 10
PRESENT_SHARE = 0.3
DOMINANT_SHARE = 0.85

# From the classes' sizes, in a random order, to how many images each keeps.
Thinning = Callable[[np.ndarray], np.ndarray]


def long_tail(sizes: np.ndarray) -> np.ndarray:
    """Geometric, from the first class down to a tenth of it. A class with too few keeps all."""
    smallest = min(sizes[0] // TAIL_RATIO, sizes.min())
    wanted = np.geomspace(TAIL_RATIO * smallest, smallest, len(sizes))
    return np.minimum(sizes, wanted.round().astype(int))


def partial(sizes: np.ndarray) -> np.ndarray:
    return np.where(np.arange(len(sizes)) < max(2, round(PRESENT_SHARE * len(sizes))), sizes, 0)


def dominant(sizes: np.ndarray) -> np.ndarray:
    """The other classes take turns to give an image."""
    odds = DOMINANT_SHARE / (1 - DOMINANT_SHARE)
    others = min(int(sizes[0] / odds), sizes[1:].sum())
    turns = np.concatenate([np.arange(size) for size in sizes[1:]])
    givers = np.arange(1, len(sizes)).repeat(sizes[1:])[np.argsort(turns, kind="stable")]
    counts = np.bincount(givers[:others], minlength=len(sizes))
    counts[0] = round(others * odds)
    return counts


LABEL_SHIFTS: dict[str, Thinning] = {
    "long_tail": long_tail,
    "partial": partial,
    "dominant": dominant,
}


def thinned(
    labels: np.ndarray, held_out: np.ndarray, shift: str, rng: np.random.Generator
) -> np.ndarray:
    """A mask of the rows that stay. Each class gives up held-out rows and others in proportion."""
    _, class_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    order = _class_order(sizes, shift, rng)
    counts = LABEL_SHIFTS[shift](sizes[order])
    # Remainders carry over, so that some classes of a single image are held out too.
    exact = counts * np.bincount(class_of, held_out)[order] / sizes[order]
    held_counts = np.diff(np.floor(exact.cumsum().round(6) + 0.5), prepend=0).astype(int)

    stays = np.zeros(len(labels), dtype=bool)
    for index, count, held in zip(order, counts, held_counts, strict=True):
        for side, quota in ((held_out, held), (~held_out, count - held)):
            stays[rng.permutation(np.flatnonzero(side & (class_of == index)))[:quota]] = True
    return stays


def _class_order(sizes: np.ndarray, shift: str, rng: np.random.Generator) -> np.ndarray:
    """At random, but where one class must lead, it is large enough."""
    order, fewest = rng.permutation(len(sizes)), 3 if shift == "partial" else 2
    if len(sizes) < fewest:
        raise UserError(
            f"data.label_shift={shift} needs {fewest} classes or more, and the target has "
            f"{len(sizes)}. Choose another shift or target."
        )
    if shift == "partial":
        return order
    if sizes.max() < TAIL_RATIO:
        raise UserError(
            f"data.label_shift={shift} needs a class of {TAIL_RATIO} images or more, and the "
            f"target's largest has {sizes.max()}. Choose another shift or target."
        )
    return np.roll(order, -np.argmax(sizes[order] >= TAIL_RATIO))
