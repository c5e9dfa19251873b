from typing import Any

import torch
from torch import Tensor

from shiftlab.losses.soft_targets import soft_kl
from shiftlab.methods.kd.kd import KD
from shiftlab.types import Batch, TappedOutput


class TargetKD(KD):
    """L = KD on the source + w T² KL(teacher ‖ student) on unlabeled target images.

    The teacher sees each image once and as it is, however the student's copy is augmented.
    """

    needs_hard_labels = True
    teacher_on_target: Tensor  # its logits for target_train

    def __init__(self, *, target_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.target_weight = target_weight

    def training_step(self, batch: Batch) -> Tensor:
        assert batch.x_tgt is not None
        both, n = self.net(torch.cat([batch.x, batch.x_tgt])), len(batch.x)
        src = TappedOutput(both.logits[:n], both.features[:n], [])
        kl = soft_kl(both.logits[n:], self.teacher_on_target[batch.ids_tgt], self.temperature)
        own = {"target_kl": self.target_weight * kl}
        return self.total(self.all_losses(src, self.taught(batch), batch) | own)

    def on_fit_start(self) -> None:
        super().on_fit_start()
        batches = self.trainer.datamodule.teacher_target_inputs(self.device)  # type: ignore[attr-defined]
        self.teacher_on_target = torch.cat([self.teacher(x).logits for x in batches])
