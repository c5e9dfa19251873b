import math
from collections.abc import Callable
from enum import Enum
from functools import wraps
from typing import Any, ClassVar, TypeVar

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from shiftlab.console import wording
from shiftlab.data.datamodule import ShiftDataModule
from shiftlab.errors import UserError
from shiftlab.types import SplitName
from shiftlab.validators.collector import OutputCollector
from shiftlab.validators.outputs import Checkpoint, Layer, is_finite

V = TypeVar("V", bound="Validator")


class Need(Enum):
    """What a run must have for a validator to select in it, and what is said if it has not."""

    START = wording(
        "compares with the source-only model that an adaptation starts from, and this run has "
        "none. Choose another, such as im or source_accuracy."
    )
    TEACHER = wording("is for method=target_kd, or another method whose teacher labels the target.")
    VAL = wording("and data.val go together. Give both, or neither.")
    KEPT_OUTPUTS = wording(
        "compares checkpoints' kept outputs, so it needs an adaptation run with "
        "outputs.max_rows above 0."
    )


class Validator(Callback):
    """Logs `validator/<name>` at every validation. Higher is better, and NaN never wins."""

    # An instance may set these from its settings.
    reads: tuple[SplitName, ...] = ()
    reads_features = False
    reads_class_weights: ClassVar[bool] = False
    needs: ClassVar[tuple[Need, ...]] = ()
    runs_model: ClassVar[bool] = False  # through `Checkpoint.live`, so it cannot score afterwards
    # Only a validator that says so is given `target_labels`, and a run that it selects is marked.
    uses_target_labels: ClassVar[bool] = False
    uses_given_labels: ClassVar[bool] = False  # only those of data.labels, which are the last rows

    def __init__(self, *, name: str) -> None:
        self.name = name

    def score(self, checkpoint: Checkpoint) -> float:
        raise NotImplementedError

    def check_can_select(self, *, target: str, trunk: str) -> None:
        """Before anything trains, for a need that its settings decide. Raises a UserError."""

    def logged(self, checkpoint: Checkpoint) -> dict[str, float]:
        return {self.key: self.score(checkpoint)}

    @property
    def steering(self) -> "Validator":
        """The one that scores while training lasts, for early stopping and a search's sampler."""
        return self

    @property
    def key(self) -> str:
        return f"validator/{self.name}"

    @property
    def state_key(self) -> str:
        return self.key

    def setup(self, trainer: Any, module: LightningModule, stage: str) -> None:
        if not isinstance(trainer.datamodule, ShiftDataModule):
            raise UserError(
                f"The validator {self.name} reads the DataModule of shiftlab.build. To score the "
                "outputs of any other model, call shiftlab.score."
            )
        OutputCollector.of(trainer).serve(self, trainer.datamodule)

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        for key, value in self.logged(OutputCollector.of(trainer).checkpoint).items():
            # The collector sends it on, with the batch count.
            module.log(key, torch.as_tensor(value, dtype=torch.float64), logger=False)


def finite_or_nan(score: Callable[[V, Checkpoint], float]) -> Callable[[V, Checkpoint], float]:
    """Makes a score NaN if what it reads is empty or not finite, or if it overflows."""

    @wraps(score)
    def guarded(validator: V, checkpoint: Checkpoint) -> float:
        layers = ("logits", "features") if validator.reads_features else ("logits",)
        if not all(checkpoint.shared(_is_sound, s, k) for s in validator.reads for k in layers):
            return math.nan
        value = score(validator, checkpoint)
        return value if math.isfinite(value) else math.nan

    return guarded


def _is_sound(checkpoint: Checkpoint, split: SplitName, layer: Layer) -> bool:
    values = checkpoint.splits[split].at(layer)
    return len(values) > 0 and is_finite(values)
