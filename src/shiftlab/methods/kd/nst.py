from typing import Any

from torch import Tensor

from shiftlab.losses.feature_maps import selectivity_gap
from shiftlab.methods.kd.maps import HintLayer, MapKD
from shiftlab.types import Losses, TappedOutput


class NST(MapKD):
    """Huang and Wang 2017: L = KD + w MMD² between the two nets' channels, as spatial patterns."""

    def __init__(self, *, nst_weight: float, hint_layer: HintLayer, **base: Any) -> None:
        super().__init__(**base)
        self.nst_weight = nst_weight
        self.read_maps(hint_layer, spatial=True)

    def losses(self, s: TappedOutput, t: TappedOutput, y: Tensor) -> Losses:
        nst = self.nst_weight * selectivity_gap(*s.maps, *t.maps)
        return super().losses(s, t, y) | {"nst": nst}
