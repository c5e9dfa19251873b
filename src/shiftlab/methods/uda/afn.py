import math
from typing import Any

from torch import Tensor, nn

from shiftlab.losses.spectral import norm_growth
from shiftlab.methods.uda.base import UDAModule
from shiftlab.methods.uda.dann import DANN
from shiftlab.types import Losses, Output


class AFN(UDAModule):
    """Xu et al. 2019: L = w_y CE + w (‖f‖ − sg‖f‖ − step)², which lengthens the features."""

    shapes_features = True

    def __init__(self, *, afn_weight: float, norm_step: float, **base: Any) -> None:
        super().__init__(**base)
        self.afn_weight, self.norm_step = afn_weight, norm_step
        for name, layer in list(self.net.neck.named_children())[-1:]:
            if isinstance(layer, nn.Dropout):
                setattr(self.net.neck, name, NormKeepingDropout(layer.p))

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        afn = norm_growth(src.features, self.norm_step) + norm_growth(tgt.features, self.norm_step)
        return super().losses(src, tgt, y) | {"afn": self.afn_weight * afn}


class AFNDANN(AFN, DANN):
    """L = label + domain + afn."""


class NormKeepingDropout(nn.Dropout):
    """Keeps the expected squared L2 norm, where plain dropout keeps the mean."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * math.sqrt(1 - self.p) if self.training else input
