from typing import Any

from torch import Tensor
from torch.nn.functional import cross_entropy

from shiftlab.methods.base import Method
from shiftlab.types import Losses, Output, UDABatch


class UDAModule(Method):
    """L = w_y CE on the source. A method extends `losses` with its own terms."""

    reads_target = True

    def __init__(self, *, label_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.label_weight = label_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        return {"label": self.label_weight * cross_entropy(src.logits, y)}

    def training_step(self, batch: UDABatch) -> Tensor | None:
        # Two passes, so that batch norm uses each domain's own statistics.
        src, tgt = self.net(batch.x_src), self.net(batch.x_tgt)
        return self.total(self.losses(src, tgt, batch.y_src))
