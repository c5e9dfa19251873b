from typing import ClassVar

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from shiftlab.types import SplitName
from shiftlab.validators.outputs import Checkpoint, OutputCollector


class Validator(Callback):
    """Logs `validator/<name>` at every validation. Higher is better, and NaN never wins."""

    reads: ClassVar[tuple[SplitName, ...]] = ()
    reads_features: ClassVar[bool] = False
    # Only a validator that says so is given `target_labels`, and a run that it selects is marked.
    uses_target_labels: ClassVar[bool] = False

    def __init__(self, *, name: str) -> None:
        self.name = name

    def score(self, checkpoint: Checkpoint) -> float:
        raise NotImplementedError

    @property
    def key(self) -> str:
        return f"validator/{self.name}"

    @property
    def state_key(self) -> str:
        return self.key

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        collector = next(each for each in callbacks if isinstance(each, OutputCollector))
        score = torch.tensor(self.score(collector.checkpoint), dtype=torch.float64)
        module.log(self.key, score, logger=False)  # The history sends it on, with the batch count.
