from typing import Any

from torch import Tensor

from shiftlab.losses.relations import neighbour_kl
from shiftlab.methods.kd.kd import KD
from shiftlab.types import Losses, TappedOutput


class PKT(KD):
    """Passalis and Tefas 2018: L = KD + w KL between each image's neighbour distributions."""

    compares_images = shapes_features = True

    def __init__(self, *, pkt_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.pkt_weight = pkt_weight

    def losses(self, s: TappedOutput, t: TappedOutput, y: Tensor) -> Losses:
        pkt = self.pkt_weight * neighbour_kl(s.features, t.features)
        return super().losses(s, t, y) | {"pkt": pkt}
