"""One forward pass per split, shared by all validators."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from shiftlab.data.task import Task, domains_of, groups_of, labels_of
from shiftlab.errors import DivergedError
from shiftlab.types import EvalBatch, SplitName


@dataclass(frozen=True)
class SplitOutputs:
    """A checkpoint's outputs on one split: in eval mode, unaugmented and in a fixed order."""

    logits: Tensor
    features: Tensor | None = None
    labels: Tensor | None = None  # None on the target
    domains: Tensor | None = None
    groups: Tensor | None = None  # (label, attribute) pairs if the source has them, else domains

    @property
    def predictions(self) -> Tensor:
        return self.logits.argmax(dim=1)


@dataclass(frozen=True)
class Checkpoint:
    """What a validator may score. The test split is never in it."""

    step: int
    splits: dict[SplitName, SplitOutputs]
    class_weights: Tensor | None = None  # of the last linear layer, of shape (C, D)


class OutputCollector(Callback):
    """Must precede the validators among the callbacks."""

    checkpoint: Checkpoint

    def __init__(self, task: Task, keep_features: bool) -> None:
        self.task, self.keep_features = task, keep_features
        self.logits: dict[SplitName, list[Tensor]] = defaultdict(list)
        self.features: dict[SplitName, list[Tensor]] = defaultdict(list)

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        module: LightningModule,
        outputs: Any,
        batch: EvalBatch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        self.logits[batch.split].append(outputs.logits.float().cpu())
        if self.keep_features:
            self.features[batch.split].append(outputs.features.float().cpu())

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        splits = {name: self._gather(name) for name in list(self.logits)}
        self.checkpoint = Checkpoint(module.current_step, splits)
        for name, outputs in splits.items():
            if not outputs.logits.isfinite().all():
                step = module.current_step
                raise DivergedError(f"The logits on {name} are not finite at step {step}.")

    def _gather(self, name: SplitName) -> SplitOutputs:
        parts = getattr(self.task, name)
        labels = labels_of(parts)
        return SplitOutputs(
            logits=torch.cat(self.logits.pop(name)),
            features=torch.cat(self.features.pop(name)) if self.keep_features else None,
            labels=None if labels is None else torch.from_numpy(labels),
            domains=torch.from_numpy(domains_of(parts)),
            groups=torch.from_numpy(groups_of(parts)),
        )
