from typing import Any

import torch
from torch import Tensor

from shiftlab.losses.feature_maps import attention_gap
from shiftlab.methods.kd.maps import MapKD
from shiftlab.types import Losses, TappedOutput


class AT(MapKD):
    """Zagoruyko and Komodakis 2017: L = KD + w Σ over stages of the gap in spatial attention."""

    def __init__(self, *, at_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.at_weight = at_weight
        self.read_maps("all", spatial=True)

    def losses(self, s: TappedOutput, t: TappedOutput, y: Tensor) -> Losses:
        at = self.at_weight * torch.stack([*map(attention_gap, s.maps, t.maps)]).sum()
        return super().losses(s, t, y) | {"at": at}
