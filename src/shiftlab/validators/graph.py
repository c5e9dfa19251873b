"""The graph that links each target image to its nearest others, and random walks on it."""

import math

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from shiftlab.fingerprint.content import digest
from shiftlab.validators.rows import blocks

QUERY_BLOCK = 1024
_latest: dict[str, Tensor] = {}  # A search's trials all start from one model.


def nearest_rows(features: Tensor, count: int) -> Tensor:
    """Of shape (N, count): the other rows with the highest cosine, after centring."""
    unit, found = normalize(features - features.mean(dim=0)), []
    for rows in blocks(len(unit), QUERY_BLOCK):
        cosines = unit[rows] @ unit.T
        cosines.diagonal(rows.start).fill_(-math.inf)
        found.append(cosines.topk(min(count, len(unit) - 1)).indices)
    return torch.cat(found)


def shared_nearest(features: Tensor, count: int) -> Tensor:
    if (key := digest(features.numpy(), count)) not in _latest:
        _latest.clear()
        _latest[key] = nearest_rows(features, count)
    return _latest[key]


class Walk:
    """Steps along the links of `nearest` in either direction. Its matrix W has rows of sum 1."""

    def __init__(self, nearest: Tensor) -> None:
        size, count = nearest.shape
        ends = np.arange(size).repeat(count), nearest.numpy().ravel()
        links = sparse.csr_array((np.ones(size * count), ends), shape=(size, size))
        links = links + links.T
        links = links if count else sparse.eye_array(size)  # A lone image stays where it is.
        self.matrix = (sparse.diags_array(1 / links.sum(axis=1)) @ links).astype(np.float32)

    def spread(self, values: Tensor, steps: int, restart: float = 0.0) -> Tensor:
        """Repeats V ← (1 − restart) W V + restart · values, for values of shape (N, C)."""
        spread = start = values.float().numpy()
        for _ in range(steps):
            spread = self.matrix @ spread
            if restart:
                spread = (1 - restart) * spread + restart * start
        return torch.from_numpy(spread).double()
