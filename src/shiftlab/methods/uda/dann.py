from typing import Any

from torch import Tensor

from shiftlab.methods.uda.adversary import WithCritic
from shiftlab.methods.uda.base import UDAModule
from shiftlab.types import Losses, Output


class DANN(WithCritic, UDAModule):
    """Ganin et al. 2016: L = w_y CE + w_d BCE(D(reverse(f)), domain)."""

    def __init__(self, *, grl_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.grl_weight = grl_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        return super().losses(src, tgt, y) | self.domain_losses(src, tgt)

    def domain_losses(self, src: Output, tgt: Output) -> Losses:
        inputs = (self.reverse(self.critic_input(each), self.grl_weight) for each in (src, tgt))
        return self.critic_losses(*self.judge(*inputs))

    def critic_input(self, output: Output) -> Tensor:
        return output.features
