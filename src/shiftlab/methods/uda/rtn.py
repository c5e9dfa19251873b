from typing import Any

from torch import Tensor, nn

from shiftlab.losses.alignment import outer_mmd
from shiftlab.losses.information import entropy
from shiftlab.methods.uda.mmd import KernelMethod
from shiftlab.models.heads import PairedHeads
from shiftlab.models.net import Net
from shiftlab.types import Losses, Output


class RTN(KernelMethod):
    """Long et al. 2016: the source's classifier is the target's plus a residual, z + R(z)."""

    needs_head = True

    def __init__(self, *, entropy_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.entropy_weight, k = entropy_weight, self.net.classes
        self.residual = nn.Sequential(nn.Linear(k, k), nn.ReLU(), nn.Linear(k, k))

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        joint = outer_mmd(src.features, src.logits, tgt.features, tgt.logits, self.exponent)
        return {
            "label": self.label_loss(src.logits + self.residual(src.logits), y),
            "features": self.mmd_weight * joint,
            "entropy": self.entropy_weight * entropy(tgt.logits),
        }

    def source_predictor(self) -> Net:
        plus_residual = PairedHeads(nn.Identity(), self.residual, +1)
        return self.net.with_head(nn.Sequential(self.net.head, plus_residual))
