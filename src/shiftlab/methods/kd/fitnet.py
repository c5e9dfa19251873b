from typing import Any

from torch import Tensor

from shiftlab.losses.feature_maps import same_size, squared_gap
from shiftlab.methods.kd.maps import HintLayer
from shiftlab.methods.kd.warmup import WarmedUpKD
from shiftlab.models.adapters import regressor
from shiftlab.types import Batch, Losses, TappedOutput


class FitNet(WarmedUpKD):
    """Romero et al. 2015: first mean (R(F_s) − F_t)², then KD. Without a warm-up, their sum."""

    compares_images = True  # in the regressor's batch norm

    def __init__(self, *, hint_weight: float, hint_layer: HintLayer, **base: Any) -> None:
        super().__init__(**base)
        self.hint_weight = hint_weight
        ((student, teacher),) = self.read_maps(hint_layer)
        self.regressor = regressor(student.channels, teacher.channels, teacher.follows_relu)

    def hint(self, s: TappedOutput, t: TappedOutput) -> Tensor:
        guided, hint = same_size(*s.maps, *t.maps)
        return self.hint_weight * squared_gap(self.regressor(guided), hint)

    def warmup_losses(self, batch: Batch) -> Losses:
        return {"hint": self.hint(self.student(batch.x), self.taught(batch))}

    def losses(self, s: TappedOutput, t: TappedOutput, y: Tensor) -> Losses:
        joint = {} if self.warmup_steps else {"hint": self.hint(s, t)}
        return super().losses(s, t, y) | joint
