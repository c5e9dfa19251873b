"""The graph that links each target image to its nearest others, and random walks on it."""

import numpy as np
import torch
from torch import Tensor

from shiftlab.fingerprint.content import digest
from shiftlab.losses.propagation import centred_units, nearest_others, propagate, walk_matrix

_latest: dict[str, Tensor] = {}  # A search's trials all start from one model.


def nearest_rows(features: Tensor, count: int) -> Tensor:
    """Of shape (N, count): the other rows with the highest cosine, after centring."""
    return nearest_others(centred_units(features), count)[1]


def shared_nearest(features: Tensor, count: int) -> Tensor:
    if (key := digest(features.numpy(), count)) not in _latest:
        _latest.clear()
        _latest[key] = nearest_rows(features, count)
    return _latest[key]


class Walk:
    """Steps along the links of `nearest` in either direction, each as likely as another."""

    def __init__(self, nearest: Tensor) -> None:
        self.matrix = walk_matrix(nearest, torch.ones(nearest.shape).double()).astype(np.float32)

    def spread(self, values: Tensor, steps: int, restart: float = 0.0) -> Tensor:
        """Repeats V ← (1 − restart) W V + restart · values, for values of shape (N, C)."""
        return propagate(self.matrix, values.float(), 1 - restart, steps).double()
