"""What the methods with a domain critic share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from shiftlab.losses.adversarial import SOURCE, TARGET, domain_bce
from shiftlab.methods.uda.base import AdaptationModule
from shiftlab.types import Losses


class WithCritic(AdaptationModule):
    shapes_features = True

    def __init__(
        self, *, critic: Callable[..., nn.Module], domain_weight: float, **base: Any
    ) -> None:
        super().__init__(**base)
        self.critic, self.domain_weight = critic(*self.critic_shape()), domain_weight

    def critic_shape(self) -> tuple[int, int]:
        """Its inputs and outputs."""
        return self.net.feature_width, 1

    def judge(self, src: Tensor, tgt: Tensor) -> tuple[Tensor, Tensor]:
        """In one pass: a critic with batch norm would erase the difference between two."""
        d_src, d_tgt = self.critic(torch.cat([src, tgt])).tensor_split([len(src)])
        return d_src, d_tgt

    def critic_losses(self, d_src: Tensor, d_tgt: Tensor) -> Losses:
        src, tgt = domain_bce(d_src, SOURCE), domain_bce(d_tgt, TARGET)
        return self.domain_terms(self.domain_weight, src, tgt)
