from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from shiftlab.losses.precision import full_precision

SOURCE, TARGET = 0.0, 1.0


class _Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: float | Tensor) -> Tensor:
        ctx.weight = weight
        return x.view_as(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return -ctx.weight * gradients[0], None


def reverse_gradient(x: Tensor, weight: float | Tensor) -> Tensor:
    """The identity, with its gradient multiplied by −weight."""
    return _Reversal.apply(x, weight)


@full_precision
def domain_bce(logits: Tensor, domain: float | Tensor) -> Tensor:
    """Mean binary cross-entropy of a critic's logits against one label, such as SOURCE."""
    return binary_cross_entropy_with_logits(logits, torch.empty_like(logits).fill_(domain))


@full_precision
def uniformity(logits: Tensor) -> Tensor:
    """−mean ln softmax over all entries: lowest when a critic cannot tell the domains apart."""
    return -logits.log_softmax(dim=1).mean()


@full_precision
def bridge_size(bridge: Tensor) -> Tensor:
    """mean |b| over all entries."""
    return bridge.abs().mean()
