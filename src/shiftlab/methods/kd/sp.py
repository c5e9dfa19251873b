from typing import Any

from torch import Tensor

from shiftlab.losses.relations import similarity_gap
from shiftlab.methods.kd.maps import HintLayer, MapKD
from shiftlab.types import Losses, TappedOutput


class SP(MapKD):
    """Tung and Mori 2019: L = KD + w times the gap between the batch's similarity matrices."""

    compares_images = True

    def __init__(self, *, sp_weight: float, hint_layer: HintLayer, **base: Any) -> None:
        super().__init__(**base)
        self.sp_weight = sp_weight
        self.read_maps(hint_layer)

    def losses(self, s: TappedOutput, t: TappedOutput, y: Tensor) -> Losses:
        return super().losses(s, t, y) | {"sp": self.sp_weight * similarity_gap(*s.maps, *t.maps)}
