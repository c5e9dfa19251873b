"""Distances between a source batch a and a target batch b, each of shape (N, D)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from shiftlab.losses.information import entropy_of
from shiftlab.losses.precision import full_precision


@full_precision
def coral(a: Tensor, b: Tensor) -> Tensor:
    """‖cov a − cov b‖² / 4D²."""
    return (_covariance(a) - _covariance(b)).square().mean() / 4


@full_precision
def mmd(a: Tensor, b: Tensor, exponent: int) -> Tensor:
    """The linear-time estimate of MMD² under a mean of Gaussian kernels. It may be negative."""
    return _contrast(_kernel(_gram(a, b), exponent))


@full_precision
def joint_mmd(a1: Tensor, a2: Tensor, b1: Tensor, b2: Tensor, exponent: int) -> Tensor:
    """As mmd, under the product of two layers' kernels."""
    return _contrast(_kernel(_gram(a1, b1), exponent) * _kernel(_gram(a2, b2), exponent))


@full_precision
def outer_mmd(a1: Tensor, a2: Tensor, b1: Tensor, b2: Tensor, exponent: int) -> Tensor:
    """mmd of the rows' outer products, never built: their Gram matrix is the layers' product."""
    return _contrast(_kernel(_gram(a1, b1) * _gram(a2, b2), exponent))


@full_precision
def domain_information(a: Tensor, b: Tensor) -> Tensor:
    """H(mean q) − mean H(q), where q is the share of a row's soft neighbours in each domain."""
    rows = normalize(torch.cat([a, b]))
    itself = torch.eye(len(rows), dtype=torch.bool, device=rows.device)
    neighbours = (rows @ rows.T).masked_fill(itself, -torch.inf).softmax(dim=1)
    q = torch.stack([side.sum(dim=1) for side in neighbours.tensor_split([len(a)], dim=1)], dim=1)
    return entropy_of(q.mean(dim=0).log()) - entropy_of(q.log()).mean()


def _covariance(x: Tensor) -> Tensor:
    """Tensor.cov would wait for a GPU, to check its degrees of freedom."""
    centred = x.T - x.T.sum(dim=1, keepdim=True) / len(x)
    return centred @ centred.T / (len(x) - 1)


def _gram(a: Tensor, b: Tensor) -> Tensor:
    rows = torch.cat([a, b])
    return rows @ rows.T


def _kernel(gram: Tensor, exponent: int) -> Tensor:
    """mean over j = −e … e of exp(−2ʲ ‖u − v‖² / m), where m is the median within a."""
    n, norms = len(gram) // 2, gram.diagonal()
    distances = (norms[:, None] + norms[None] - 2 * gram).clamp(min=0)
    median = distances[:n, :n].detach().median().clamp(min=1e-12)
    scales = 2 ** torch.arange(-exponent, exponent + 1, dtype=gram.dtype, device=gram.device)
    return (-(distances / median)[..., None] * scales).exp().mean(dim=-1)


def _contrast(k: Tensor) -> Tensor:
    """Mean over (i, j) = (0, 1), (2, 3), … of k(aᵢ,aⱼ) + k(bᵢ,bⱼ) − k(aᵢ,bⱼ) − k(aⱼ,bᵢ)."""
    n = len(k) // 2
    i = torch.arange(0, n - 1, 2, device=k.device)
    j = i + 1
    return (k[i, j] + k[n + i, n + j] - k[i, n + j] - k[j, n + i]).mean()
