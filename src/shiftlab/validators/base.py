import math
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, TypeVar, get_args

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from shiftlab.errors import unknown_name
from shiftlab.types import SplitName
from shiftlab.validators.outputs import Checkpoint, Layer, OutputCollector, is_finite

V = TypeVar("V", bound="Validator")
T = TypeVar("T")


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
    def steering(self) -> "Validator":
        """The one that scores while training lasts, for early stopping and a search's sampler."""
        return self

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


def one_of(choices: Any, setting: str, value: T) -> T:
    """The value, if the Literal `choices` allows it."""
    if value not in get_args(choices):
        names = ("null" if each is None else each for each in get_args(choices))
        raise unknown_name(setting, value, names)
    return value


def _is_sound(checkpoint: Checkpoint, split: SplitName, layer: Layer) -> bool:
    values = checkpoint.splits[split].at(layer)
    return len(values) > 0 and is_finite(values)
