"""Successors of plain distillation, on student and teacher logits of shape (N, C)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import kl_div

from shiftlab.losses.precision import full_precision


@full_precision
def decoupled_kl(student: Tensor, teacher: Tensor, y: Tensor, temperature: float) -> Tensor:
    """Two values: T² mean KL over (p_y, 1 − p_y), and over the softmax of the other logits.

    If `y` holds the shares of a mixed image's two labels, each counts by its share.
    """
    if y.ndim == 1:
        return _decoupled(student / temperature, teacher / temperature, y).mean(1) * temperature**2
    shares, labels = y.topk(2, dim=1)
    s, t = student / temperature, teacher / temperature
    terms = [shares[:, n] * _decoupled(s, t, labels[:, n]) for n in (0, 1)]
    return (terms[0] + terms[1]).mean(1) * temperature**2


@full_precision
def batch_gram_gap(student: Tensor, teacher: Tensor, temperatures: Sequence[float]) -> Tensor:
    """Σ_T ‖p_t p_tᵀ − p_s p_sᵀ‖² / N."""
    s, t = _softened(student, temperatures), _softened(teacher, temperatures)
    return (t @ t.mT - s @ s.mT).square().sum() / student.shape[0]


@full_precision
def class_gram_gap(student: Tensor, teacher: Tensor, temperatures: Sequence[float]) -> Tensor:
    """Σ_T ‖p_tᵀ p_t − p_sᵀ p_s‖² / C."""
    s, t = _softened(student, temperatures), _softened(teacher, temperatures)
    return (t.mT @ t - s.mT @ s).square().sum() / student.shape[1]


@full_precision
def standardized(logits: Tensor) -> Tensor:
    """(z − mean) / std within each image."""
    return (logits - logits.mean(dim=1, keepdim=True)) / (logits.std(dim=1, keepdim=True) + 1e-7)


@full_precision
def pearson_gap(student: Tensor, teacher: Tensor, temperature: float, dim: int) -> Tensor:
    """T² (1 − mean r) between p_s and p_t: over each image (dim 1), or over each class (dim 0)."""
    s, t = ((logits / temperature).softmax(dim=1) for logits in (student, teacher))
    s, t = s - s.mean(dim, keepdim=True), t - t.mean(dim, keepdim=True)
    r = (s * t).sum(dim) / (s.norm(dim=dim) * t.norm(dim=dim) + 1e-8)
    return temperature**2 * (1 - r.mean())


def _decoupled(student: Tensor, teacher: Tensor, y: Tensor) -> Tensor:
    def two_way(logits: Tensor) -> Tensor:
        others = _without_class(logits, y).logsumexp(dim=1, keepdim=True)
        return torch.cat([logits.gather(1, y[:, None]), others], dim=1)

    target = _kl(two_way(student), two_way(teacher))
    return torch.stack([target, _kl(_without_class(student, y), _without_class(teacher, y))])


def _kl(student: Tensor, teacher: Tensor) -> Tensor:
    log_s, log_t = student.log_softmax(dim=1), teacher.log_softmax(dim=1)
    return kl_div(log_s, log_t, reduction="none", log_target=True).sum(dim=1)


def _without_class(logits: Tensor, y: Tensor) -> Tensor:
    columns = torch.arange(logits.shape[1] - 1, device=y.device)
    return logits.gather(1, columns + (columns >= y[:, None]))


def _softened(logits: Tensor, temperatures: Sequence[float]) -> Tensor:
    return torch.stack([logits / temperature for temperature in temperatures]).softmax(dim=2)
