"""Losses on the norms and singular values of a batch."""

import torch
from torch import Tensor

from shiftlab.losses.precision import full_precision


@full_precision
def negative_nuclear_norm(logits: Tensor) -> Tensor:
    """−(sum of the singular values of p) / N: low when predictions are confident and diverse."""
    return -_singular_values(logits.softmax(dim=1)).sum() / len(logits)


@full_precision
def spectral_penalty(features: Tensor) -> Tensor:
    """The largest singular value of features of shape (N, D), squared."""
    return _singular_values(features)[0].square()


@full_precision
def norm_growth(features: Tensor, step: float) -> Tensor:
    """mean (‖f‖ − sg‖f‖ − step)². Its value is always step²; its gradient lengthens each row."""
    norms = features.norm(dim=1)
    return (norms - norms.detach() - step).square().mean()


def _singular_values(matrix: Tensor) -> Tensor:
    # The SVD raises on NaN. Passing it on instead lets the run end as a divergence, with its term.
    return torch.linalg.svdvals(matrix.nan_to_num(0, 0, 0)) + 0 * matrix.sum()
