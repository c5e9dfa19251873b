from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from shiftlab.methods.uda.mcd import DiscrepancyMethod


class STAR(DiscrepancyMethod):
    """Lu et al. 2020: MCD whose two heads are draws from one stochastic last layer."""

    def __init__(self, *, initial_rho: float, **base: Any) -> None:
        super().__init__(**base)
        *_, last = self.net.head.children()
        self.spread = WeightNoise(last.get_parameter("weight"), initial_rho)

    def both_heads(self, f: Tensor) -> tuple[Tensor, Tensor]:
        *hidden, last = self.net.head.children()
        for layer in hidden:
            f = layer(f)
        mean_logits = last(f)
        return mean_logits + self.spread(f), mean_logits + self.spread(f)

    def optimized_groups(self) -> list[list[nn.Module]]:
        return [[self.net.trunk, self.net.neck], [self.net.head, self.spread]]


class WeightNoise(nn.Module):
    """h (sigmoid(rho) ⊙ eps)ᵀ with a new standard normal eps: what a draw of the weights adds."""

    def __init__(self, weight: Tensor, rho: float) -> None:
        super().__init__()
        self.rho = nn.Parameter(torch.full_like(weight, rho))

    def forward(self, h: Tensor) -> Tensor:
        return linear(h, self.rho.sigmoid() * torch.randn_like(self.rho))
