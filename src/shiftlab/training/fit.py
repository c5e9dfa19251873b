"""Train or resume, and save the selected model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytorch_lightning.loggers import Logger
from torch import Tensor, nn

from shiftlab.data.datamodule import ShiftDataModule
from shiftlab.data.task import TargetLabels, Task
from shiftlab.errors import ShiftlabError
from shiftlab.hardware import fastest_precision
from shiftlab.methods.base import Method
from shiftlab.models.files import save_model, snapshot
from shiftlab.models.net import Architecture
from shiftlab.runs.folder import RunFolder
from shiftlab.training.afterwards import ReverseTraining, chosen_afterwards, reverse_scores
from shiftlab.training.best_model import BestModel, EveryModel, SelectionRule
from shiftlab.training.checkpointing import LastCheckpoint
from shiftlab.training.history import History, Row, source_accuracies
from shiftlab.training.loop import Loop
from shiftlab.training.progress import StepProgress, TrainClock
from shiftlab.training.skew import compare_answers
from shiftlab.training.stored_outputs import OutputsToKeep, StoredOutputs
from shiftlab.training.trainer import find_devices
from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import OutputCollector
from shiftlab.validators.pool import PoolValidator


@dataclass(frozen=True)
class Training:
    label: str
    task: Task
    method: Method
    data: ShiftDataModule
    source_only: Method | None  # the start of an adaptation, which is the candidate at step 0
    frozen_trunk: nn.Module | None  # kept out of the method, so that checkpoints stay small
    selector: Validator
    validators: Sequence[Validator]  # all of them, the selector and any guide included
    rule: SelectionRule
    trainer_options: dict[str, Any]
    keeping: OutputsToKeep | None
    keep_weights: bool
    reverse: ReverseTraining | None = None


@dataclass(frozen=True)
class Fitted:
    outcome: dict[str, Any]  # what result.json says of the training
    test_predictions: Tensor | None  # of the selected checkpoint, if outputs were kept


def fit(
    training: Training,
    folder: RunFolder,
    logger: Logger | None = None,
    target_labels: TargetLabels | None = None,
) -> Fitted:
    """Write the folder's history, checkpoint, outputs and model."""
    options = _with_precision(training.trainer_options, training.method)
    selector, keeping = training.selector, training.keeping
    features = any(v.reads_features for v in training.validators)
    collector = OutputCollector(training.task, features or bool(keeping and keeping.features))
    history = History(folder.history, collector, options["log_every_n_steps"])
    afterwards = isinstance(selector, PoolValidator)
    kept, clock = BestModel(history, selector.steering, training.rule), TrainClock()
    stored = StoredOutputs(collector, keeping) if keeping else None
    every = EveryModel(folder.scratch) if afterwards and training.keep_weights else None
    callbacks = [
        *(clock, collector, *training.validators, stored, history, kept, every),
        *(StepProgress(training.label), LastCheckpoint(folder.checkpoint)),
    ]

    resume_from = folder.checkpoint if folder.checkpoint.exists() else None
    loop = Loop(training.method, training.source_only, training.data, options, resume_from)
    trainer = loop.lead(collector, [*filter(None, callbacks)], logger)
    history.write()
    threshold = training.rule.source_threshold
    if stored and target_labels:
        stored.write(folder.outputs, target_labels)
        scored = reverse_scores(training.validators, training.reverse, stored, folder, threshold)
        for index, scores in scored:
            history.amend(trainer, index, scores)

    best = chosen_afterwards(selector, folder, threshold) if afterwards else kept.best
    if not best and not training.keep_weights:  # A search still wants this trial's outputs.
        best = {"step": training.method.current_step, "score": None}
    if not best:
        raise ShiftlabError(f"{selector.name} found no eligible checkpoint.")
    if training.keep_weights:
        _save(every.load(best["step"]) if every else best, training, folder)
    index = [row["step"] for row in history.rows].index(best["step"])
    selection = {
        "validator": selector.name,
        "uses_target_labels": selector.uses_target_labels,
        "step": best["step"],
        "score": best["score"],
    }
    outcome = {
        "selection": selection,
        "validation": source_accuracies(history.rows[index]),
        "oracle": _oracle_pick(history.rows),
        "steps_trained": training.method.current_step,
        "warmup_steps": training.method.warmup_steps,
        "train_seconds": round(clock.seconds, 2),
        "precision": trainer.precision,
    }
    if stored and training.source_only:
        own, before = stored.target_predictions(index), stored.target_predictions(0)
        outcome["target_answers"] = compare_answers(own, before, len(training.task.classes))
    return Fitted(outcome, stored.test_predictions(index) if stored else None)


def _save(best: dict[str, Any], training: Training, folder: RunFolder) -> None:
    weights = best["weights"]
    if training.frozen_trunk is not None:
        weights = weights | snapshot(nn.ModuleDict({"trunk": training.frozen_trunk}))
    save_model(folder.model, Architecture.from_dict(best["architecture"]), weights)


def _oracle_pick(rows: list[Row]) -> dict[str, float] | None:
    """What target labels would have chosen, for comparison only."""
    key = "validator/oracle"
    best = max((row for row in rows if key in row), key=lambda row: row[key], default=None)
    return {"step": best["step"], "score": best[key]} if best else None


def _with_precision(options: dict[str, Any], method: Method) -> dict[str, Any]:
    if options["precision"] != "auto":
        return options
    parameters = sum(parameter.numel() for parameter in method.parameters())
    return options | {"precision": fastest_precision(find_devices(options)[0], parameters)}
