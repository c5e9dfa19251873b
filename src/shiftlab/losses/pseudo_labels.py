"""Rules that label target images from a model's own outputs, and losses on those labels."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot, pad

from shiftlab.losses.information import entropy_of
from shiftlab.losses.precision import full_precision
from shiftlab.processes import gathered


class NeighbourBank(nn.Module):
    """ATDOC's memory of each target image's feature and sharpened prediction."""

    features: Tensor
    predictions: Tensor

    def __init__(self, size: int, width: int, classes: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = min(neighbours, size - 1)
        self.register_buffer("features", normalize(torch.rand(size, width)))
        self.register_buffer("predictions", torch.full((size, classes), 1 / classes))

    @full_precision
    def forward(self, features: Tensor, logits: Tensor, ids: Tensor) -> Tensor:
        """mean max(q) · CE(z, argmax q), where q is the mean prediction of the nearest others."""
        with torch.no_grad():
            features = normalize(features)
            similarity = (features @ self.features.T).scatter(1, ids[:, None], -torch.inf)
            q = self.predictions[similarity.topk(self.neighbours).indices].mean(dim=1)
            sharpened = (2 * logits.log_softmax(dim=1)).softmax(dim=0)  # p² / Σ_batch p²
            rows = gathered(ids)
            self.features[rows], self.predictions[rows] = gathered(features), gathered(sharpened)
        confidence, labels = q.max(dim=1)
        return (confidence * cross_entropy(logits, labels, reduction="none")).mean()


@full_precision
def nearest_centroid_labels(features: Tensor, logits: Tensor) -> Tensor:
    """SHOT: twice, form the classes' centroids and relabel by the most cosine-similar one."""
    points = normalize(pad(features, (0, 1), value=1))
    membership, labels = logits.softmax(dim=1), logits.argmax(dim=1)
    for _ in range(2):
        centroids = membership.T @ points / (membership.sum(dim=0)[:, None] + 1e-8)
        in_use = labels.unique()
        labels = in_use[(points @ normalize(centroids[in_use]).T).argmax(dim=1)]
        membership = one_hot(labels, logits.shape[1]).to(points)
    return labels


def agreed_labels(logits1: Tensor, logits2: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
    """ATDA: the rows on which two heads agree and one of them is confident, and their labels."""
    (p1, labels1), (p2, labels2) = (z.softmax(dim=1).max(dim=1) for z in (logits1, logits2))
    rows = ((labels1 == labels2) & (torch.maximum(p1, p2) > threshold)).nonzero().squeeze(1)
    return rows, labels1[rows]


@full_precision
def confident_cross_entropy(strong: Tensor, weak: Tensor, threshold: float) -> Tensor:
    """FixMatch: mean of [max p_weak ≥ threshold] · CE(strong, argmax p_weak)."""
    confidence, labels = weak.detach().softmax(dim=1).max(dim=1)
    return ((confidence >= threshold) * cross_entropy(strong, labels, reduction="none")).mean()


def committee_vote(predictions: Tensor, view_predictions: Tensor) -> tuple[Tensor, Tensor]:
    """SENTRY: whether most of the (V, N) views agree, and the last view that is on that side."""
    agrees = view_predictions == predictions
    consistent = 2 * agrees.sum(dim=0) > len(agrees)
    order = torch.arange(1, len(agrees) + 1, device=agrees.device)[:, None]
    return consistent, ((agrees == consistent) * order).argmax(dim=0)


@full_precision
def selective_entropy(logits: Tensor, consistent: Tensor) -> Tensor:
    """mean of H(p) on the consistent rows and of −H(p) on the others."""
    return (torch.where(consistent, 1, -1) * entropy_of(logits.log_softmax(dim=1))).mean()


@full_precision
def class_balance(logits: Tensor, recent_predictions: Tensor) -> Tensor:
    """mean Σ p ln q, where q is the recent predictions' class frequency. −1 is an empty slot."""
    counts = one_hot(recent_predictions + 1, logits.shape[1] + 1).sum(dim=0)[1:].to(logits)
    return (logits.softmax(dim=1) @ (counts / counts.sum() + 1e-12).log()).mean()
