from typing import Any

from torch import Tensor

from shiftlab.losses.alignment import coral
from shiftlab.methods.uda.base import UDAModule
from shiftlab.types import Losses, Output


class CORAL(UDAModule):
    """Sun and Saenko 2016: match the domains' covariances, of the features and of the logits."""

    shapes_features = True

    def __init__(self, *, coral_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.coral_weight = coral_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        return super().losses(src, tgt, y) | {
            "features": self.coral_weight * coral(src.features, tgt.features),
            "outputs": self.coral_weight * coral(src.logits, tgt.logits),
        }
