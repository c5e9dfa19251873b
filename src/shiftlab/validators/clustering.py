"""k-means on a checkpoint's outputs, and measures of how well clusters are separated."""

import math
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from shiftlab.validators.outputs import Checkpoint, Layer
from shiftlab.validators.rows import (
    BLOCK,
    PAIR_BLOCK,
    Source,
    blocks,
    gram,
    sample,
    squared_distances,
    squares,
)


@dataclass(frozen=True)
class Clustering:
    layer: Layer
    source: Source
    normalize: bool
    max_rows: int  # of target and source together
    dimensions: int | None = None  # of a PCA that comes first


class Clusters(NamedTuple):
    x: Tensor
    labels: Tensor  # predicted on the target, and true on the source
    assigned: Tensor


def find_clusters(checkpoint: Checkpoint, how: Clustering) -> Clusters | None:
    """None with fewer rows than classes, or fewer than two clusters in use."""
    x, labels = _labelled_rows(checkpoint, how)
    classes = checkpoint.splits["target_train"].logits.shape[1]
    if len(x) < classes:
        return None
    # No score here depends on the scale, and a diverging model's squares would overflow.
    x /= max(x.max().item(), -x.min().item()) or 1
    if how.dimensions:
        x = principal_components(x, how.dimensions)
    if how.normalize:
        x = normalize(x, dim=1)
    assigned = k_means(x, label_means(x, labels, classes))
    return Clusters(x, labels, assigned) if assigned.min() < assigned.max() else None


def k_means(x: Tensor, start: Tensor) -> Tensor:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(len(start), init=start.numpy(), n_init=1, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of duplicates
        return torch.from_numpy(model.fit_predict(x.numpy())).long()


def label_means(x: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Zero for a label that no row has."""
    sums = x.new_zeros(classes, x.shape[1]).index_add_(0, labels, x)
    return sums / labels.bincount(minlength=classes).clamp(min=1)[:, None]


def principal_components(x: Tensor, dimensions: int) -> Tensor:
    centred = x - x.mean(dim=0)
    axes = torch.linalg.eigh(gram(centred.split(BLOCK))).eigenvectors
    return centred @ axes[:, -dimensions:].to(x.dtype)


def silhouette(x: Tensor, assigned: Tensor) -> float:
    """mean (b − a) / max(a, b), of the mean distances to the own cluster and the nearest other.

    scikit-learn's gives the same, in several times as long.
    """
    _, assigned, sizes = assigned.unique(return_inverse=True, return_counts=True)
    if not 2 <= len(sizes) < len(x):
        return math.nan
    x = x - x.mean(dim=0)
    x_squares, sums = squares(x), x.new_zeros(len(sizes), len(x))  # from each cluster to each row
    for rows in blocks(len(x), PAIR_BLOCK):
        distances = squared_distances(x[rows], x, x_squares).sqrt_()
        distances.diagonal(rows.start).zero_()
        sums.index_add_(0, assigned[rows], distances)
    own = assigned, torch.arange(len(x))
    a = sums[own].double() / (sizes[assigned] - 1)
    b = (sums.double() / sizes[:, None]).index_put_(own, a.new_tensor(math.inf)).amin(dim=0)
    return ((b - a) / a.maximum(b)).nan_to_num(0).mean().item()  # A singleton's a is 0 / 0.


def calinski_harabasz(x: Tensor, assigned: Tensor) -> float:
    """The variance between clusters over that within them, each per degree of freedom.

    Where that is undefined it is not finite. scikit-learn's raises there, or gives 1.
    """
    used, assigned = assigned.unique(return_inverse=True)
    x, k = x.double(), len(used)
    centres = label_means(x, assigned, k)[assigned]
    between, within = (centres - x.mean(dim=0)).square().sum(), (x - centres).square().sum()
    return (between * (len(x) - k) / (within * (k - 1))).item()


def _labelled_rows(checkpoint: Checkpoint, how: Clustering) -> tuple[Tensor, Tensor]:
    target = checkpoint.splits["target_train"]
    source, size = checkpoint.splits[how.source] if how.source else None, len(target.logits)
    chosen = sample(size + (len(source.logits) if source else 0), how.max_rows, "clustering")
    rows, source_rows = chosen[chosen < size], chosen[chosen >= size] - size
    x, labels = target.at(how.layer, rows), target.logits[rows].argmax(dim=1)
    if source is None:
        return x, labels
    assert source.labels is not None
    x = torch.cat([x, source.at(how.layer, source_rows)])
    return x, torch.cat([labels, source.labels[source_rows]])
