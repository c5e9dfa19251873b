from typing import Any

from torch import Tensor

from shiftlab.errors import UserError
from shiftlab.losses.logit_matching import standardized
from shiftlab.methods.kd.kd import KD
from shiftlab.types import Losses, TappedOutput


class LogitStd(KD):
    """Sun et al. 2024: KD between logits that are standardized within each image."""

    def __init__(self, **base: Any) -> None:
        super().__init__(**base)
        if self.net.classes == 2:
            raise UserError(
                "Two standardized logits are always ±0.707, so logit_std has no gradient with two "
                "classes. Use method=kd."
            )

    def losses(self, s: TappedOutput, t: TappedOutput, y: Tensor) -> Losses:
        s, t = (net._replace(logits=standardized(net.logits)) for net in (s, t))
        return super().losses(s, t, y)
