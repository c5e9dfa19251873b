"""Risks per group or environment, and the penalties that compare them."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from shiftlab.losses.precision import full_precision


def group_means(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """The mean of each group's `values`, or 0 if it has none."""
    members = one_hot(groups, count).to(values.dtype)
    sizes = members.sum(dim=0)
    return (values[:, None] * members).sum(dim=0) / sizes.clamp(min=1)


@full_precision
def risks(logits: Tensor, y: Tensor, groups: Tensor, count: int) -> Tensor:
    """R_g: the mean CE of each group."""
    return group_means(cross_entropy(logits, y, reduction="none"), groups, count)


@full_precision
def irm_penalty(logits: Tensor, y: Tensor, domains: Tensor, count: int) -> Tensor:
    """mean over domains of g₁·g₂, where g is d CE(w·z) / dw at w = 1 on half the domain's rows."""
    slopes = ((logits.softmax(dim=1) - one_hot(y, logits.shape[1])) * logits).sum(dim=1)
    halves = 2 * domains + torch.arange(len(y), device=y.device) % 2
    first, second = group_means(slopes, halves, 2 * count).view(count, 2).unbind(dim=1)
    return (first * second).mean()  # The backward pass of prod() would wait for a GPU.
