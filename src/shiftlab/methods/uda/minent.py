from typing import Any

from torch import Tensor

from shiftlab.losses.information import entropy
from shiftlab.methods.uda.base import UDAModule
from shiftlab.types import Losses, Output


class MinEnt(UDAModule):
    """Grandvalet and Bengio 2004: L = w_y CE + w mean H(p) on the target."""

    def __init__(self, *, entropy_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.entropy_weight = entropy_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        return super().losses(src, tgt, y) | {"entropy": self.entropy_weight * entropy(tgt.logits)}
