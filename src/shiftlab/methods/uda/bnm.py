from typing import Any

from torch import Tensor

from shiftlab.losses.spectral import negative_nuclear_norm
from shiftlab.methods.uda.base import UDAModule
from shiftlab.methods.uda.dann import DANN
from shiftlab.types import Losses, Output


class BNM(UDAModule):
    """Cui et al. 2020: L = w_y CE − w ‖P‖_* / N, for the target batch's predictions P."""

    def __init__(self, *, bnm_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.bnm_weight = bnm_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        bnm = self.bnm_weight * negative_nuclear_norm(tgt.logits)
        return super().losses(src, tgt, y) | {"bnm": bnm}


class BNMDANN(BNM, DANN):
    """L = label + domain + bnm."""
