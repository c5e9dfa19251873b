from typing import Any

from torch import Tensor

from shiftlab.losses.relations import angle_gap, distance_gap
from shiftlab.methods.kd.kd import KD
from shiftlab.types import Losses, TappedOutput


class RKD(KD):
    """Park et al. 2019: L = KD + w_d gap in pairs' distances + w_a gap in triples' angles."""

    compares_images = shapes_features = True

    def __init__(self, *, distance_weight: float, angle_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.distance_weight, self.angle_weight = distance_weight, angle_weight

    def losses(self, s: TappedOutput, t: TappedOutput, y: Tensor) -> Losses:
        return super().losses(s, t, y) | {
            "distance": self.distance_weight * distance_gap(s.features, t.features),
            "angle": self.angle_weight * angle_gap(s.features, t.features),
        }
