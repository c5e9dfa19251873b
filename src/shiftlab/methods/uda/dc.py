from typing import Any

from torch import nn

from shiftlab.losses.adversarial import uniformity
from shiftlab.methods.uda.adversary import WithCritic
from shiftlab.methods.uda.base import UDAModule
from shiftlab.types import UDABatch


class DC(WithCritic, UDAModule):
    """Tzeng et al. 2015: a critic learns the domain, and the net makes its answer uniform."""

    several_updates = True

    def __init__(self, *, confusion_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.confusion_weight = confusion_weight

    def training_step(self, batch: UDABatch) -> None:
        critic, net = self.all_optimizers()
        src, tgt = self.outputs(batch)

        verdicts = self.judge(src.features.detach(), tgt.features.detach())
        # Cross-entropy over two outputs is binary cross-entropy on their difference.
        self.descend("d", self.critic_losses(*(d.diff(dim=1) for d in verdicts)), critic)

        d_src, d_tgt = self.judge(src.features, tgt.features)
        confusion = self.domain_terms(self.confusion_weight, uniformity(d_src), uniformity(d_tgt))
        self.descend("g", self.losses(src, tgt, batch.y_src) | confusion, net)

    def critic_shape(self) -> tuple[int, int]:
        return self.net.feature_width, 2

    def optimized_groups(self) -> list[list[nn.Module]]:
        return [[self.critic], [self.net]]
