from typing import Any

from torch import Tensor

from shiftlab.losses.spectral import spectral_penalty
from shiftlab.methods.uda.base import UDAModule
from shiftlab.methods.uda.dann import DANN
from shiftlab.types import Losses, Output


class BSP(UDAModule):
    """Chen et al. 2019: L = w_y CE + w (the largest singular value of each domain's features)²."""

    shapes_features = True

    def __init__(self, *, bsp_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.bsp_weight = bsp_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        bsp = self.bsp_weight * (spectral_penalty(src.features) + spectral_penalty(tgt.features))
        return super().losses(src, tgt, y) | {"bsp": bsp}


class BSPDANN(BSP, DANN):
    """L = label + domain + bsp."""
