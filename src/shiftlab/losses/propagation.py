"""Smoothing predictions over the graph of a domain's nearest neighbours."""

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor
from torch.nn.functional import normalize

MAX_COSINES = 2**24  # in memory at a time
ITERATIONS = 30
CENTROID_ROUNDS = 5
CENTROID_SHARPNESS = 10


def centred_units(features: Tensor) -> Tensor:
    return normalize(features - features.mean(dim=0))


def nearest_others(units: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The cosines and the indices of each row's nearest others, on the host."""
    block, found = max(1, MAX_COSINES // len(units)), []
    for start in range(0, len(units), block):
        cosines = units[start : start + block] @ units.T
        cosines.diagonal(start).fill_(-torch.inf)
        found.append(cosines.topk(min(count, len(units) - 1)))
    values, indices = zip(*found, strict=True)
    return torch.cat(values).cpu(), torch.cat(indices).cpu()


def neighbour_graph(units: Tensor, neighbours: int, self_weight: float) -> csr_array:
    """Each row is linked to its nearest by cos³.

    Without a link to itself, a class of fewer images than `neighbours` is outvoted by others.
    """
    return cosine_graph(*nearest_others(units, neighbours), self_weight)


def cosine_graph(cosines: Tensor, nearest: Tensor, self_weight: float) -> csr_array:
    """The same, from what `nearest_others` has found."""
    return walk_matrix(nearest, cosines.clamp(min=0) ** 3, self_weight)


def walk_matrix(nearest: Tensor, weights: Tensor, self_weight: float = 0.0) -> csr_array:
    """W = A + Aᵀ + w I with each row divided by its sum, where A holds the links' weights."""
    size, rows = len(nearest), np.arange(len(nearest)).repeat(nearest.shape[1])
    links = csr_array((weights.flatten().numpy(), (rows, nearest.flatten().numpy())), (size, size))
    links = links + links.T
    is_alone = links.sum(axis=1) == 0
    links = links + diags_array(np.where(is_alone, 1, self_weight), dtype=links.dtype)
    return diags_array(1 / links.sum(axis=1)) @ links


def propagate(graph: csr_array, p: Tensor, smoothing: float, steps: int = ITERATIONS) -> Tensor:
    """Q ← s W Q + (1 − s) P, repeated from Q = P, for P of shape (N, C)."""
    q = start = p.cpu().numpy()
    for _ in range(steps):
        q = graph @ q if smoothing == 1 else smoothing * (graph @ q) + (1 - smoothing) * start
    return torch.from_numpy(q).to(p)


def walk_ends(graph: csr_array, steps: float) -> Tensor:
    """Of shape (N, N): where a walk from each row ends, scaled to unit length.

    A fraction is the chance of one more step.
    """
    ends = propagate(graph, torch.eye(graph.shape[0]), 1, int(steps))
    return normalize(propagate(graph, ends, steps % 1, 1) if steps % 1 else ends)


def propagate_centroids(graph: csr_array, units: Tensor, log_p: Tensor, smoothing: float) -> Tensor:
    """Repeatedly propagate softmax(10 cos + ½ ln P), with the cosines to Q's class centroids."""
    q = propagate(graph, log_p.exp(), smoothing)
    for _ in range(CENTROID_ROUNDS):
        members = torch.zeros_like(q).scatter(1, q.argmax(dim=1, keepdim=True), 1.0)
        cosines = units @ normalize(members.T @ units).T
        q = propagate(graph, (CENTROID_SHARPNESS * cosines + log_p / 2).softmax(dim=1), smoothing)
    return q
