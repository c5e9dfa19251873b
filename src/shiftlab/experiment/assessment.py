"""Scoring a run's saved model, and the source-only model or teacher beside it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from shiftlab.config.instantiate import find_target
from shiftlab.config.settings import adapts, changes_images
from shiftlab.console import notice, say
from shiftlab.data.task import labels_of
from shiftlab.experiment.plan import Plan
from shiftlab.experiment.trackers import Trackers
from shiftlab.methods.kd.maps import MapKD
from shiftlab.models.files import load_model, pin_digest
from shiftlab.models.net import Net
from shiftlab.training.scoring import Reuse, predict, scores
from shiftlab.validators.accuracy import micro_accuracy


@dataclass
class Assessment:
    plan: Plan
    device: torch.device
    baseline: Net | None
    file: Path  # of the model

    def introduce_teacher(self) -> None:
        assert self.baseline
        settings, parts = self.plan.settings, self.plan.run.task.src_val
        # If the student will read the features of whole domains, these are among them.
        live = changes_images(settings) or not settings.teacher_cache_gb
        is_apart = live or issubclass(find_target("method", settings.method), MapKD)
        reuse = self.baseline_reuse if is_apart else "domain"
        predictions = predict(self.baseline, parts, self.device, reuse)
        accuracy = micro_accuracy(predictions, torch.tensor(labels_of(parts)))
        name = self.baseline.architecture.trunk
        say(f"The teacher, {name}, scores {accuracy:.1%} on source validation.")

    def test(self, kept_predictions: Tensor | None, trackers: Trackers) -> dict[str, Any]:
        """Of the saved file, if there is one."""
        plan, task = self.plan, self.plan.run.task
        if not task.test:
            return {}
        predictions = kept_predictions
        if plan.settings.keep_weights or predictions is None:
            predictions = predict(self.saved, task.test, self.device, self.reuse)
        if len(predictions) > 1 and len(predictions.unique()) == 1:
            label = task.classes[predictions[0]]
            notice(f"the model has collapsed: every test image gets '{label}'.")
        labels, groups = torch.from_numpy(plan.target_labels.test), plan.target_labels.test_groups
        trackers.plot_confusion(predictions, labels, task.classes)
        test = scores(predictions, labels, task.classes, groups)
        if self.baseline is None:
            return {"test": test, "baseline": test if plan.role == "result" else None}
        before = predict(self.baseline, task.test, self.device, self.baseline_reuse)
        return {"test": test, "baseline": scores(before, labels, task.classes, groups)}

    @cached_property
    def saved(self) -> Net:
        net = load_model(self.file)
        pin_digest(net.trunk)
        return net

    @property
    def reuse(self) -> Reuse:
        return "domain" if self.plan.settings.model.frozen else "nothing"

    @property
    def baseline_reuse(self) -> Reuse:
        """One pass over a whole domain is best where the run reads all of it anyway."""
        settings = self.plan.settings
        if self.plan.role == "start":
            return "domain" if settings.model.frozen else "part"
        return "domain" if adapts(settings) or settings.data.domains_are_paths else "part"
