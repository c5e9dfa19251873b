from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from shiftlab.losses.adversarial import SOURCE, TARGET, domain_bce, reverse_gradient
from shiftlab.methods.uda.base import UDAModule
from shiftlab.types import Losses, Output


class DANN(UDAModule):
    """Ganin et al. 2016: L = w_y CE + w_d BCE(D(reverse(f)), domain)."""

    def __init__(
        self,
        *,
        critic: Callable[[int], nn.Module],
        domain_weight: float,
        grl_weight: float,
        **base: Any,
    ) -> None:
        super().__init__(**base)
        self.critic = critic(self.net.feature_width)
        self.domain_weight, self.grl_weight = domain_weight, grl_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        features = reverse_gradient(torch.cat([src.features, tgt.features]), self.grl_weight)
        d_src, d_tgt = self.critic(features).tensor_split([len(y)])
        return super().losses(src, tgt, y) | {
            "src_domain": self.domain_weight * domain_bce(d_src, SOURCE),
            "target_domain": self.domain_weight * domain_bce(d_tgt, TARGET),
        }
