from typing import Any

from torch import Tensor

from shiftlab.losses.alignment import domain_information
from shiftlab.methods.uda.im import IM
from shiftlab.types import Losses, Output


class ITL(IM):
    """Shi and Sha 2012: IM, and a feature's neighbours should say little about its domain."""

    shapes_features = True

    def __init__(self, *, domain_info_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.domain_info_weight = domain_info_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        info = self.domain_info_weight * domain_information(src.features, tgt.features)
        return super().losses(src, tgt, y) | {"domain_info": info}
