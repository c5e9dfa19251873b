"""Carrying out a plan: pretrain, train and test."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from pytorch_lightning.loggers import Logger

from shiftlab.cli.assemble import assemble
from shiftlab.cli.instantiate import factory, find_target
from shiftlab.cli.plan import Plan
from shiftlab.cli.pretrained import pretrained_net, train_as_run
from shiftlab.cli.prune import pruned_run
from shiftlab.cli.rehearsal import rehearse
from shiftlab.cli.reverse import reverse_score
from shiftlab.cli.settings import adapts, changes_images
from shiftlab.cli.task_names import is_own
from shiftlab.console import notice, say
from shiftlab.data.task import labels_of
from shiftlab.fingerprint.code import confirm_imported_code
from shiftlab.methods.kd.maps import MapKD
from shiftlab.models.files import load_model
from shiftlab.models.net import Net
from shiftlab.runs.environment import environment
from shiftlab.tracking.base import TrackedRun, Tracker
from shiftlab.training.fit import Fitted, fit
from shiftlab.training.scoring import Reuse, predict, scores
from shiftlab.training.trainer import find_device
from shiftlab.training.without_labels import look, without_labels
from shiftlab.validators.accuracy import micro_accuracy


class Execution:
    """Building one finds the user's mistakes, before anything trains or any folder is made."""

    def __init__(self, plan: Plan, rehearsed: bool = False) -> None:
        self.plan = plan
        self.device = find_device(plan.settings["trainer"])
        self.environment = environment(self.device)
        self.tracker: Tracker = factory("logger", plan.settings["logger"])()
        self.given_teacher = load_model(plan.teacher_run.folder.model) if plan.teacher_run else None
        if not rehearsed:
            rehearse(plan, self.given_teacher)
        confirm_imported_code()

    def run(self, tracked: TrackedRun) -> dict[str, Any]:
        """Returns the entries of result.json that training decides."""
        logger = self.tracker.start(tracked)
        baseline = self._baseline()
        fitted = self._train(baseline, logger)
        outcome = fitted.outcome
        inherited = self.plan.teacher_run and self.plan.teacher_run.uses_target_labels
        if inherited or self.plan.settings["tuned_on_target_labels"]:
            outcome["selection"]["uses_target_labels"] = True
        settings = self.plan.settings
        if is_own(settings["data"]) and settings["keep_weights"]:
            outcome |= self._look_at_target(baseline)
        return outcome | (self._test(baseline, fitted) if self.plan.run.task.test else {})

    def _baseline(self) -> Net | None:
        plan = self.plan
        if plan.role == "start":
            assert plan.pretraining
            return pretrained_net(plan.pretraining, self.device, "the source-only model")
        if plan.role != "teacher":
            return None
        teacher = self.given_teacher
        if teacher is None:
            assert plan.pretraining
            teacher = pretrained_net(plan.pretraining, self.device, "the teacher")
        self._introduce(teacher)
        return teacher

    @property
    def _teacher_reads_all(self) -> bool:
        """Every image of every domain, so one pass over each serves all that follows."""
        return adapts(self.plan.settings) or is_own(self.plan.settings["data"])

    def _introduce(self, teacher: Net) -> None:
        settings, parts = self.plan.settings, self.plan.run.task.src_val
        # If the student will read the features of whole domains, these are among them.
        method = find_target("method", settings["method"])
        live = changes_images(settings) or not settings["teacher_cache_gb"]
        is_apart = (live or issubclass(method, MapKD)) and not self._teacher_reads_all
        reuse: Reuse = "part" if is_apart else "domain"
        predictions = predict(teacher, parts, self.device, reuse)
        accuracy = micro_accuracy(predictions, torch.tensor(labels_of(parts)))
        name = teacher.architecture.trunk
        say(f"The teacher, {name}, scores {accuracy:.1%} on source validation.")

    def _train(self, baseline: Net | None, logger: Logger | None) -> Fitted:
        plan, settings = self.plan, self.plan.settings
        if plan.role == "result" and settings["validator"] == settings["pretrain"]["validator"]:
            assert plan.pretraining
            stage, force = plan.pretraining, settings["force"]
            return Fitted(train_as_run(stage, self.device, plan.folder, logger, force), None)
        run = pruned_run(plan, self.device)
        training = assemble(
            run,
            self.device,
            label=settings["method"]["name"],
            source_only=baseline if plan.role == "start" else None,
            teacher=baseline if plan.role == "teacher" else None,
            target_labels=plan.target_labels,
        )
        kept = {part.domain: len(part.rows) for part in run.task.src_train}
        training = replace(training, reverse=partial(reverse_score, plan, self.device))
        fitted = fit(training, plan.folder, logger, plan.target_labels)
        fitted.outcome["pruned_to"] = kept if settings["prune"] else None
        return fitted

    def _look_at_target(self, baseline: Net | None) -> dict[str, Any]:
        """What the saved model shows without a target label."""
        plan, task = self.plan, self.plan.run.task
        frozen: Reuse = "domain" if plan.settings["model"]["frozen"] else "nothing"
        net = load_model(plan.folder.model)
        own = look(net, task, self.device, frozen)
        reuse: Reuse = "domain" if plan.role == "teacher" else frozen
        before = look(baseline, task, self.device, reuse) if baseline else own
        found = without_labels(task, own, before)
        if plan.teacher_run and (theirs := plan.teacher_run.view_of(task.target_train[0])):
            # A student takes over an adapted teacher's confidence, so its own says nothing.
            ours = found["without_labels"]
            ours["estimated_accuracy"] = theirs["estimated_accuracy"] * ours["baseline_agreement"]
        return found

    def _test(self, baseline: Net | None, fitted: Fitted) -> dict[str, Any]:
        """Scores the saved file, if there is one."""
        plan, task = self.plan, self.plan.run.task
        labels, frozen = torch.from_numpy(plan.target_labels.test), plan.settings["model"]["frozen"]
        predictions = fitted.test_predictions
        if plan.settings["keep_weights"] or predictions is None:
            net = load_model(plan.folder.model)
            predictions = predict(net, task.test, self.device, "domain" if frozen else "nothing")
        if len(predictions) > 1 and len(predictions.unique()) == 1:
            notice(
                f"the model has collapsed: every test image gets '{task.classes[predictions[0]]}'."
            )
        self.tracker.plot_confusion(predictions, labels, task.classes)
        groups = plan.target_labels.test_groups
        test = scores(predictions, labels, task.classes, groups)
        if baseline is None:
            return {"test": test, "baseline": test if plan.role == "result" else None}
        is_cached = frozen if plan.role == "start" else self._teacher_reads_all
        reuse: Reuse = "domain" if is_cached else "part"
        before = predict(baseline, task.test, self.device, reuse)
        return {"test": test, "baseline": scores(before, labels, task.classes, groups)}
