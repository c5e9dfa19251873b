"""Carrying out a plan: pretrain, train and test."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.loggers import Logger

from shiftlab.config.schema import Settings
from shiftlab.config.settings import device_count, is_shared_start
from shiftlab.console import wording
from shiftlab.errors import UserError
from shiftlab.experiment.assemble import assemble
from shiftlab.experiment.assessment import Assessment
from shiftlab.experiment.finishing import Finishing
from shiftlab.experiment.plan import Plan, make_plan
from shiftlab.experiment.pretrained import cache_of, pretrained_net, train_as_run
from shiftlab.experiment.prune import pruned_run
from shiftlab.experiment.rehearsal import rehearse
from shiftlab.experiment.reverse import reverse_score
from shiftlab.experiment.trackers import Trackers
from shiftlab.fingerprint.sources import confirm_imported_code
from shiftlab.models.files import load_model
from shiftlab.models.net import Net
from shiftlab.training.fit import Fitted, Training, fit
from shiftlab.training.parts import Parts
from shiftlab.training.trainer import find_devices


class Execution:
    """Building one finds the user's mistakes, before anything trains or any folder is made."""

    def __init__(self, plan: Plan, rehearsed: bool = False) -> None:
        self.plan, self.device = plan, _first_device(plan.settings)
        self.given_teacher = load_model(plan.teacher_run.folder.model) if plan.teacher_run else None
        if not rehearsed:
            rehearse(plan, self.given_teacher, self.device)
        confirm_imported_code()

    def run(self, loggers: Sequence[Logger], trackers: Trackers) -> dict[str, Any]:
        """Returns the entries of result.json that training decides."""
        baseline = self._first_baseline() or self.baseline()
        assessment = Assessment(self.plan, self.device, baseline, self.plan.folder.model)
        if self.plan.role == "teacher":
            assessment.introduce_teacher()
        fitted = self._train(baseline, loggers)
        outcome = fitted.outcome
        outcome["selection"]["uses_target_labels"] |= self.plan.uses_target_labels
        if self.plan.settings.keep_weights:
            outcome |= Finishing(assessment).run()
        return outcome | assessment.test(fitted.test_predictions, trackers)

    def baseline(self) -> Net | None:
        """The source-only model or the teacher, which is trained now unless it is cached."""
        plan = self.plan
        if self.given_teacher or plan.role not in ("start", "teacher"):
            return self.given_teacher
        assert plan.pretraining
        label = wording("the source-only model" if plan.role == "start" else "the teacher")
        return pretrained_net(plan.pretraining, self.device, label)

    def _first_baseline(self) -> Net | None:
        """A run that resumes on other hardware keeps the model that it began with."""
        stage, begun = self.plan.pretraining, self.plan.folder.read_result()
        if not (stage and begun) or self.plan.role == "result":
            return None
        cache = stage.cache(begun.arithmetic)
        is_foreign = cache.path != cache_of(stage, self.device).path
        return load_model(cache.model) if is_foreign and cache.finished_result() else None

    def training(self, baseline: Net | None) -> Training:
        plan = self.plan
        training = assemble(
            pruned_run(plan, self.device),
            self.device,
            label=plan.settings.method.name,
            source_only=baseline if plan.role == "start" else None,
            teacher=baseline if plan.role == "teacher" else None,
            target_labels=plan.target_labels,
        )
        return replace(training, reverse=partial(reverse_score, plan, self.device))

    def finish(self, file: Path) -> None:
        """Does to a model that another Trainer selected what `run` does to its own."""
        Finishing(Assessment(self.plan, self.device, self.baseline(), file)).run()

    def _train(self, baseline: Net | None, loggers: Sequence[Logger]) -> Fitted:
        plan, settings = self.plan, self.plan.settings
        if is_shared_start(settings):
            assert plan.pretraining
            stage, force = plan.pretraining, settings.force
            return Fitted(train_as_run(stage, self.device, plan.folder, loggers, force), None)
        training = self.training(baseline)
        fitted = fit(training, plan.folder, loggers, plan.target_labels)
        kept = {part.domain: len(part.rows) for part in training.parts.data.task.src_train}
        fitted.outcome["pruned_to"] = kept if settings.prune else None
        return fitted


def build_parts(settings: Settings) -> Parts:
    if device_count(settings) > 1:
        raise UserError(
            "A Trainer of your own can use one device. For several, call shiftlab.train."
        )
    execution = Execution(make_plan(settings))
    # A copy, since later runs share the loaded net, and the caller may change these parts.
    parts = execution.training(deepcopy(execution.baseline())).parts
    return replace(parts, finish=execution.finish)


def _first_device(settings: Settings) -> torch.device:
    devices = find_devices(settings.trainer)
    if len(devices) != device_count(settings):
        raise UserError(
            f"trainer.devices finds {len(devices)} devices. Their number decides the result, "
            f"so state it: trainer.devices={len(devices)}."
        )
    return devices[0]
