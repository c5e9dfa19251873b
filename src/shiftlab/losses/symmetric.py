"""SymNets' losses on P, the softmax over two heads' concatenated logits, each of shape (N, C)."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from shiftlab.losses.information import entropy_of
from shiftlab.losses.precision import full_precision


@full_precision
def half_loss(logits1: Tensor, logits2: Tensor, half: int) -> Tensor:
    """−mean ln(the mass of P in half 0 or 1)."""
    return -_log_halves(logits1, logits2)[half].logsumexp(dim=1).mean()


@full_precision
def category_confusion(logits1: Tensor, logits2: Tensor, y: Tensor) -> Tensor:
    """The mean of the cross-entropies of P against the label in either half."""
    both = torch.cat([logits1, logits2], dim=1)
    return (cross_entropy(both, y) + cross_entropy(both, y + logits1.shape[1])) / 2


@full_precision
def folded_entropy(logits1: Tensor, logits2: Tensor) -> Tensor:
    """mean H(the sum of P's halves)."""
    return entropy_of(torch.logaddexp(*_log_halves(logits1, logits2))).mean()


def _log_halves(logits1: Tensor, logits2: Tensor) -> tuple[Tensor, Tensor]:
    first, second = torch.cat([logits1, logits2], dim=1).log_softmax(dim=1).chunk(2, dim=1)
    return first, second
