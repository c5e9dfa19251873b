from typing import Any

from torch import Tensor

from shiftlab.losses.information import diversity, entropy
from shiftlab.methods.uda.base import UDAModule
from shiftlab.methods.uda.dann import DANN
from shiftlab.types import Losses, Output


class IM(UDAModule):
    """Shi and Sha 2012: L = w_y CE + w (mean H(p) − H(mean p)) on the target."""

    def __init__(self, *, im_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.im_weight = im_weight

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        return super().losses(src, tgt, y) | {
            "entropy": self.im_weight * entropy(tgt.logits),
            "diversity": self.im_weight * diversity(tgt.logits),
        }


class IMDANN(IM, DANN):
    """L = label + domain + entropy + diversity."""
