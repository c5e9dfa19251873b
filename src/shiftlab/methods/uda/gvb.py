from typing import Any

from torch import Tensor, nn

from shiftlab.losses.adversarial import bridge_size
from shiftlab.methods.uda.dann import DANN
from shiftlab.models.net import Net
from shiftlab.types import Losses, Output


class GVB(DANN):
    """Cui et al. 2020: z = C(f) − B_G(f) and d = D(p) − B_D(p), and both bridges should vanish."""

    needs_head = True

    def __init__(self, *, bridge_weight: float, critic_bridge_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.bridge_weight, self.critic_bridge_weight = bridge_weight, critic_bridge_weight
        self.bridge = nn.Linear(self.net.feature_width, self.net.classes)
        self.critic_bridge = nn.Linear(self.net.classes, 1)

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        g_src, g_tgt = self.bridge(src.features), self.bridge(tgt.features)
        z_src, z_tgt = src.logits - g_src, tgt.logits - g_tgt
        p_src, p_tgt = (self.reverse(z.softmax(dim=1), self.grl_weight) for z in (z_src, z_tgt))
        b_src, b_tgt = self.critic_bridge(p_src), self.critic_bridge(p_tgt)
        d_src, d_tgt = self.judge(p_src, p_tgt)
        return {
            "label": self.label_loss(z_src, y),
            **self.critic_losses(d_src - b_src, d_tgt - b_tgt),
            "src_bridge": self.bridge_weight * bridge_size(g_src),
            "target_bridge": self.bridge_weight * bridge_size(g_tgt),
            "src_critic_bridge": self.critic_bridge_weight * bridge_size(b_src),
            "target_critic_bridge": self.critic_bridge_weight * bridge_size(b_tgt),
        }

    def critic_shape(self) -> tuple[int, int]:
        return self.net.classes, 1

    def predictor(self) -> Net:
        return self.net.with_bridge(self.bridge)
