"""Train or resume, and save the selected model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytorch_lightning.loggers import Logger
from torch import nn

from shiftlab.data.datamodule import ShiftDataModule
from shiftlab.data.task import Task
from shiftlab.errors import ShiftlabError
from shiftlab.hardware import fastest_precision
from shiftlab.methods.base import Method
from shiftlab.models.files import save_model, snapshot
from shiftlab.models.net import Architecture
from shiftlab.runs.folder import RunFolder
from shiftlab.training.best_model import BestModel, SelectionRule
from shiftlab.training.checkpointing import LastCheckpoint
from shiftlab.training.history import History, Row
from shiftlab.training.progress import StepProgress, TrainClock
from shiftlab.training.trainer import find_device, make_trainer, quiet_lightning
from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import OutputCollector


@dataclass(frozen=True)
class Training:
    label: str
    task: Task
    method: Method
    data: ShiftDataModule
    source_only: Method | None  # the start of an adaptation, which is the candidate at step 0
    frozen_trunk: nn.Module | None  # kept out of the method, so that checkpoints stay small
    selector: Validator
    validators: Sequence[Validator]  # all of them, the selector included
    rule: SelectionRule
    trainer_options: dict[str, Any]


def fit(training: Training, folder: RunFolder, logger: Logger | None = None) -> dict[str, Any]:
    """Write the folder's history, checkpoint and model. Returns what result.json says of them."""
    options = _with_precision(training.trainer_options, training.method)
    collector = OutputCollector(training.task, any(v.reads_features for v in training.validators))
    history = History(folder.history, collector, options["log_every_n_steps"])
    kept = BestModel(history, training.selector, training.rule)
    clock = TrainClock()
    callbacks = [
        *(clock, collector, *training.validators, history, kept),
        *(StepProgress(training.label), LastCheckpoint(folder.checkpoint)),
    ]

    resume_from = folder.checkpoint if folder.checkpoint.exists() else None
    with quiet_lightning():
        trainer = make_trainer(options, len(training.data.stops), callbacks, logger)
        if training.source_only and not resume_from:
            trainer.validate(training.source_only, training.data, verbose=False)
        trainer.fit(training.method.train(), training.data, ckpt_path=resume_from)
    if not kept.best:
        raise ShiftlabError(f"{training.selector.name} found no eligible checkpoint.")

    weights = kept.best["weights"]
    if training.frozen_trunk is not None:
        weights = weights | snapshot(nn.ModuleDict({"trunk": training.frozen_trunk}))
    history.write()
    save_model(folder.model, Architecture.from_dict(kept.best["architecture"]), weights)
    selection = {
        "validator": training.selector.name,
        "uses_target_labels": training.selector.uses_target_labels,
        "step": kept.best["step"],
        "score": kept.best["score"],
    }
    return {
        "selection": selection,
        "validation": _accuracies_at(kept.best["step"], history.rows),
        "oracle": _oracle_pick(history.rows),
        "steps_trained": training.method.current_step,
        "train_seconds": round(clock.seconds, 2),
        "precision": trainer.precision,
    }


def _accuracies_at(step: int, rows: list[Row]) -> Row:
    """On the validation images of each training domain and group."""
    (row,) = (row for row in rows if row["step"] == step)
    return {k.removeprefix("accuracy/"): v for k, v in row.items() if k.startswith("accuracy/")}


def _oracle_pick(rows: list[Row]) -> dict[str, float] | None:
    """What target labels would have chosen, for comparison only."""
    key = "validator/oracle"
    best = max((row for row in rows if key in row), key=lambda row: row[key], default=None)
    return {"step": best["step"], "score": best[key]} if best else None


def _with_precision(options: dict[str, Any], method: Method) -> dict[str, Any]:
    if options["precision"] != "auto":
        return options
    parameters = sum(parameter.numel() for parameter in method.parameters())
    return options | {"precision": fastest_precision(find_device(options), parameters)}
