"""What adaptation methods share."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Beta
from torch.nn.functional import cross_entropy

from shiftlab.hardware import seed_torch
from shiftlab.losses.adversarial import reverse_gradient
from shiftlab.methods.base import Method
from shiftlab.models.modes import evaluating
from shiftlab.processes import joined, share_buffers
from shiftlab.seeding import derive_seed
from shiftlab.types import Losses, Output, UDABatch


class AdaptationModule(Method):
    """A method that is given unlabeled target images."""

    balances_source: ClassVar[bool] = False  # draw each source class equally often
    views: Sequence[Callable[[Tensor], Tensor]] = ()  # a uint8 transform per strong target view
    # If set, each target row's chance of being drawn. Otherwise they come in shuffled epochs.
    target_weights: Tensor
    _balances_target = False
    _host_weights: tuple[Tensor | None, int, np.ndarray] = None, 0, np.empty(0)

    def __init__(
        self,
        *,
        target_size: int,
        epoch_steps: int,
        reversal_ramp: float | None,
        joint_forward: bool,
        **base: Any,
    ) -> None:
        super().__init__(**base)
        self.target_size, self.epoch_steps = target_size, epoch_steps
        self.reversal_ramp, self.joint_forward = reversal_ramp, joint_forward

    def outputs(self, batch: UDABatch) -> tuple[Output, Output]:
        """The protocol says whether batch norm sees the two domains together or apart."""
        if not self.joint_forward:
            return self.net(batch.x_src), self.net(batch.x_tgt)
        both, n = self.net(torch.cat([batch.x_src, batch.x_tgt])), len(batch.x_src)
        return Output(*(each[:n] for each in both)), Output(*(each[n:] for each in both))

    def reverse(self, x: Tensor, weight: float) -> Tensor:
        """Gradient reversal: constant, or ramped up if the protocol says so."""
        if self.reversal_ramp is None:
            return reverse_gradient(x, weight)
        before_this_step = self.progress - 1 / self.steps
        return reverse_gradient(x, weight * sigmoid_ramp(self.reversal_ramp * before_this_step))

    def domain_terms(self, weight: float, src: Tensor, tgt: Tensor) -> Losses:
        """A critic's two losses. Where terms are summed, the two count as their mean."""
        weight /= 2 if self.reduction == "sum" else 1
        return {"src_domain": weight * src, "target_domain": weight * tgt}

    def balance_target(self) -> None:
        """Draw each predicted class equally often.

        Most losses expect an even batch. This gives them one, where they would otherwise move
        images into the rare classes until the whole target looked even.
        """
        self.register_buffer("target_weights", torch.ones(self.target_size))
        self._balances_target = True

    def on_target_epoch(self, epochs_done: int) -> None:
        """Called before each pass over the target, to renew pseudo-labels."""

    def over_target(self, function: Callable[[Tensor], Sequence[Tensor]]) -> list[Tensor]:
        """What `function` returns for all of target_train, unaugmented and in eval mode."""
        share_buffers(self)
        batches = self.trainer.datamodule.target_inputs(self.device)  # type: ignore[attr-defined]
        with torch.no_grad(), evaluating(self):
            columns = zip(*map(function, batches), strict=True)
            return [joined(torch.cat(column), self.target_size) for column in columns]

    def target_weights_on_host(self) -> np.ndarray:
        """Copied only when they have changed, since a copy waits for the device."""
        weights, (source, version, copy) = self.target_weights, self._host_weights
        if weights is not source or weights._version != version:
            copy = weights.cpu().numpy().copy()
            self._host_weights = weights, weights._version, copy
        return copy

    def on_train_start(self) -> None:
        if self.current_step == 0:
            seed_torch(derive_seed(self.seed, "step", 0), self.device)
            self._begin_target_epoch(0)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_end(outputs, batch, batch_idx)
        # Now rather than before the next batch, which may be drawn by the new pseudo-labels.
        if self.current_step % self.epoch_steps == 0 and self.current_step < self.steps:
            self._begin_target_epoch(self.current_step // self.epoch_steps)

    def _begin_target_epoch(self, epochs_done: int) -> None:
        self.on_target_epoch(epochs_done)
        if self._balances_target:
            net = self.predictor()
            (labels,) = self.over_target(lambda x: [net(x).logits.argmax(dim=1)])
            self.target_weights.copy_(1 / labels.bincount()[labels])
        share_buffers(self)  # whatever each process drew at random


class UDAModule(AdaptationModule):
    """L = w_y CE on the source. A method extends `losses` with its own terms."""

    def __init__(self, *, label_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.label_weight = label_weight

    def label_loss(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.label_weight * cross_entropy(logits, y)

    def losses(self, src: Output, tgt: Output, y: Tensor) -> Losses:
        return {"label": self.label_loss(src.logits, y)}

    def training_step(self, batch: UDABatch) -> Tensor | None:
        return self.total(self.losses(*self.outputs(batch), batch.y_src))


def beta_draw(alpha: float, device: torch.device) -> Tensor:
    """From Beta(alpha, alpha), on the device, so that a CUDA graph draws anew at each step."""
    concentration = torch.full((), alpha, dtype=torch.float32, device=device)
    return Beta(concentration, concentration, validate_args=False).sample()


def sigmoid_ramp(t: Tensor) -> Tensor:
    """2 / (1 + exp(−t)) − 1, which rises from 0 towards 1."""
    return torch.tanh(t / 2)
