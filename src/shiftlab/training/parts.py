"""All that one training is made of, for shiftlab's Trainer or for anyone's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning import Callback
from torch import nn

from shiftlab.config.schema import TrainerSettings
from shiftlab.console import wording
from shiftlab.data.datamodule import ShiftDataModule
from shiftlab.errors import ShiftlabError, UserError
from shiftlab.methods.base import Method
from shiftlab.models.files import save_model, snapshot
from shiftlab.models.net import Architecture
from shiftlab.outputs import Output
from shiftlab.training.best_model import BestModel, SelectionRule
from shiftlab.training.history import History
from shiftlab.training.trainer import find_devices, trainer_arguments
from shiftlab.validators.base import Validator
from shiftlab.validators.collector import OutputCollector


@dataclass(frozen=True)
class Parts:
    """Trainer(**t.trainer_arguments, callbacks=t.callbacks).fit(t.method, t.data) trains them."""

    method: Method
    data: ShiftDataModule
    validators: Sequence[Validator]  # the selector, and then those that are recorded
    rule: SelectionRule
    options: TrainerSettings
    changing: Sequence[Callback]  # the config's callbacks that may change the result
    watching: Sequence[Callback]  # and its others
    finish: Callable[[Path], None] | None = None  # refits and calibrates a saved model in place

    @property
    def callbacks(self) -> list[Callback]:
        """They validate, record and select. One's own go after them."""
        own = self.collector, *self.validators, self.record, self.best
        return [*own, *self.changing, *self.watching]

    @property
    def trainer_arguments(self) -> dict[str, Any]:
        """The device, the precision and the like. They name no logger and no callback."""
        epochs = {"max_epochs": len(self.data.stops)}
        return trainer_arguments(self.options, find_devices(self.options)[0]) | epochs

    @property
    def history(self) -> pd.DataFrame:
        """A row per validation so far."""
        return pd.DataFrame(self.record.rows)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the selected model so far, as a file that `shiftlab.load` reads.

        Without `force`, it replaces only an unedited file of an earlier `save`.
        """
        if self.selector is not self.selector.steering:
            raise UserError(
                f"{self.selector.name} chooses among the outputs in a run's folder. "
                "Call shiftlab.train, or choose another validator."
            )
        if not self.best.kept:
            raise ShiftlabError(f"{self.selector.name} has found no eligible checkpoint yet.")
        remedy = wording("Choose another name, or replace it with force=True.")
        with Output(Path(path).expanduser(), "save", force, remedy).writing() as partial:
            self.save_checkpoint(self.best.kept, partial)
            if self.finish:
                self.finish(partial)

    def save_checkpoint(self, kept: dict[str, Any], path: Path) -> None:
        weights, trunk = kept["weights"], self.method.beside.frozen_trunk
        if trunk is not None:
            weights = weights | snapshot(nn.ModuleDict({"trunk": trunk}))
        save_model(path, Architecture.from_dict(kept["architecture"]), weights)

    @property
    def selector(self) -> Validator:
        return self.validators[0]

    @cached_property
    def collector(self) -> OutputCollector:
        collector = OutputCollector()
        for validator in self.validators:
            collector.serve(validator, self.data)
        return collector

    @cached_property
    def record(self) -> History:
        return History(self.collector)

    @cached_property
    def best(self) -> BestModel:
        return BestModel(self.record, self.selector.steering, self.rule)
