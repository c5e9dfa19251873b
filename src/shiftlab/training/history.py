"""The record of a training: loss terms and validator scores, for history.csv and the logger."""

import csv
import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger

from shiftlab.errors import DivergedError
from shiftlab.methods.base import Method
from shiftlab.storage import replacing
from shiftlab.validators.accuracy import accuracy_by_group
from shiftlab.validators.outputs import OutputCollector

Row = dict[str, float]
SCORES = "validator/", "signal/"  # A signal is an input of a validator that scores afterwards.


class History(Callback):
    """One row per validation, whose loss terms are means since the previous row.

    Terms stay on the device between log steps. Each is checked then, so a divergence is named
    with its exact step, before any checkpoint can hold it.
    """

    def __init__(self, path: Path, collector: OutputCollector, log_every: int) -> None:
        self.path, self.collector, self.log_every = path, collector, log_every
        self.rows: list[Row] = []
        self.terms: dict[str, list[float]] = defaultdict(list)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if module.current_step:  # A killed run's logger may have lost what it was given.
            for row in self.rows:
                _log(trainer, {k: v for k, v in row.items() if k != "step"}, int(row["step"]))

    def on_train_batch_end(self, trainer: Trainer, module: Any, *batch: Any) -> None:
        if module.current_step % self.log_every == 0:
            self.read_terms(trainer, module)

    def on_validation_start(self, trainer: Trainer, module: Any) -> None:
        self.read_terms(trainer, module)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        metrics = trainer.callback_metrics
        scores = {key: metrics[key].item() for key in sorted(metrics) if key.startswith(SCORES)}
        scores |= self._source_accuracies()
        self.rows.append({"step": module.current_step} | _means(self.terms) | scores)
        self.terms.clear()
        _log(trainer, scores, module.current_step)
        self.write()

    def amend(self, trainer: Trainer, index: int, scores: Row) -> None:
        self.rows[index] |= scores
        _log(trainer, scores, int(self.rows[index]["step"]))
        self.write()

    def read_terms(self, trainer: Trainer, module: Method) -> None:
        unread, module.unread_terms = module.unread_terms, []
        if not unread:
            return
        recent = defaultdict(list)
        values = torch.cat([terms.values for terms in unread]).tolist()
        labels = ((terms.step, name) for terms in unread for name in terms.names)
        for (step, name), value in zip(labels, values, strict=True):
            if not math.isfinite(value):
                raise DivergedError(f"The loss term '{name}' is {value} at step {step}.")
            recent[name].append(value)
            self.terms[name].append(value)
        stages = enumerate(trainer.optimizers)
        active = next(each for n, each in stages if module.in_stage(n))
        rate = {"lr": active.param_groups[-1]["lr"]}
        _log(trainer, _means(recent) | rate, module.current_step)

    def write(self) -> None:
        columns = {key: None for row in reversed(self.rows) for key in row}
        with (
            replacing(self.path) as partial,
            partial.open("w", newline="", encoding="utf-8") as file,
        ):
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(self.rows)

    def _source_accuracies(self) -> Row:
        source = self.collector.checkpoint.splits.get("src_val")
        if source is None:
            return {}
        assert source.labels is not None
        task, row = self.collector.task, Row()
        domains = [part.domain for part in task.src_val]
        for kinds, names in ((source.domains, domains), (source.groups, task.groups)):
            assert kinds is not None
            if names:
                values = accuracy_by_group(source.predictions, source.labels, kinds).tolist()
                present = [f"accuracy/{names[kind]}" for kind in kinds.unique()]
                row |= dict(zip(present, values, strict=True))
        return row

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]


def source_accuracies(row: Row) -> Row:
    """On the validation images of each training domain and group."""
    return {k.removeprefix("accuracy/"): v for k, v in row.items() if k.startswith("accuracy/")}


def replay(path: Path, logger: Logger | None) -> None:
    """Send a finished training's rows to a logger that was not there to see it."""
    if logger:
        with path.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                step = int(row.pop("step"))
                logger.log_metrics({key: float(value) for key, value in row.items() if value}, step)


def _means(terms: dict[str, list[float]]) -> Row:
    return {f"loss/{name}": fmean(values) for name, values in terms.items()}


def _log(trainer: Trainer, metrics: Row, step: int) -> None:
    for logger in trainer.loggers:
        logger.log_metrics(metrics, step)
