from typing import ClassVar

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from shiftlab.types import SplitName
from shiftlab.validators.outputs import Checkpoint, OutputCollector


class Validator(Callback):
    """Logs `validator/<name>` at every validation. Higher is better, and NaN never wins."""

    # An instance may set these from its settings.
    reads: tuple[SplitName, ...] = ()
    reads_features = False
    runs_model: ClassVar[bool] = False  # through `Checkpoint.live`, so it cannot score afterwards
    # Only a validator that says so is given `target_labels`, and a run that it selects is marked.
    uses_target_labels: ClassVar[bool] = False

    def __init__(self, *, name: str) -> None:
        self.name = name

    def score(self, checkpoint: Checkpoint) -> float:
        raise NotImplementedError

    def logged(self, checkpoint: Checkpoint) -> dict[str, float]:
        return {self.key: self.score(checkpoint)}

    @property
    def key(self) -> str:
        return f"validator/{self.name}"

    @property
    def state_key(self) -> str:
        return self.key

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        collector = next(each for each in callbacks if isinstance(each, OutputCollector))
        for key, value in self.logged(collector.checkpoint).items():
            # The history sends it on, with the batch count.
            module.log(key, torch.tensor(value, dtype=torch.float64), logger=False)
