from torch import Tensor

from shiftlab.losses.alignment import joint_mmd
from shiftlab.methods.uda.mmd import KernelMethod
from shiftlab.types import Losses, Output


class JMMD(KernelMethod):
    """Long et al. 2017: L = w_y CE + w MMD² of the joint distribution of f and p."""

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        p_src, p_tgt = src.logits.softmax(dim=1), tgt.logits.softmax(dim=1)
        joint = joint_mmd(src.features, p_src, tgt.features, p_tgt, self.exponent)
        return super().losses(src, tgt, y) | {"joint": self.mmd_weight * joint}
