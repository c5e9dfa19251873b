from typing import Any

from torch import Tensor
from torch.nn.functional import cross_entropy

from shiftlab.methods.base import Method
from shiftlab.models.teacher import Teacher
from shiftlab.types import Batch, Losses, Output


class KDModule(Method):
    """L = w_y CE. A method extends `losses` with what the student takes from the teacher."""

    def __init__(self, *, teacher: Teacher, label_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.teacher, self.label_weight = teacher, label_weight

    def losses(self, s: Output, t: Output, y: Tensor) -> Losses:
        return {"label": self.label_weight * cross_entropy(s.logits, y)}

    def training_step(self, batch: Batch) -> Tensor:
        t = self.teacher(batch.x, batch.x_teacher)
        return self.total(self.losses(self.net(batch.x), t, batch.y))

    def on_fit_start(self) -> None:
        self.teacher.net.to(self.device)
