"""From the selected model to the one that is shipped: refitted on data.labels, and calibrated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftlab.config.settings import adapts
from shiftlab.console import say
from shiftlab.experiment.assessment import Assessment
from shiftlab.fingerprint.content import digest
from shiftlab.models.files import save_model, snapshot
from shiftlab.models.trust import Familiar, Trust
from shiftlab.runs.image_uses import pixel_keys
from shiftlab.runs.result import WithoutLabels
from shiftlab.seeding import derive_seed
from shiftlab.training.confidence import (
    Estimate,
    beliefs_of,
    estimate,
    fitted_temperature,
    matching_temperature,
    mean_confidence,
)
from shiftlab.training.looks import Look, sampled, sampled_by_class
from shiftlab.training.refit import Corrections, refit
from shiftlab.training.without_labels import without_labels

# Images of each source class, and of the target. A benchmark's many runs look at fewer.
OWN_SAMPLE, PUBLISHED_SAMPLE = (40, 5000), (10, 500)
MEASURED_TRUNK = "vit_small_patch14_dinov2"  # the one on which the range's coverage is known


@dataclass
class Finishing:
    assessment: Assessment

    def __post_init__(self) -> None:
        self.plan, self.settings = self.assessment.plan, self.assessment.plan.settings
        self.is_own = self.settings.data.domains_are_paths
        self.given = torch.from_numpy(self.plan.target_labels.given)
        task = self.plan.run.task
        per_class, limit = OWN_SAMPLE if self.is_own else PUBLISHED_SAMPLE
        self.sample = replace(
            task,
            src_train=sampled_by_class(task.src_train, per_class),
            src_val=task.src_val if self.is_own else sampled(task.src_val, limit),
            target_train=sampled(task.target_train, limit, last=len(self.given)),
        )

    def run(self) -> dict[str, Any]:
        """It writes the model file anew, and returns entries of result.json."""
        assessment, teacher = self.assessment, self.plan.teacher_run
        own = Look(assessment.saved, self.sample, assessment.device, assessment.reuse)
        judge, labels = self._baseline or own, self._labels_digest()
        if refits := bool(labels) and labels != (teacher and teacher.result.labels_digest):
            say(f"Training the classifier again, with the {len(self.given)} target labels.")
            own = own.under(refit(own, self.given, derive_seed(self.settings.seed, "refit")))
            assessment.saved = own.net

        entries = {"labels_trained": len(self.given) * refits, "labels_digest": labels}
        familiar = self._familiar(own)
        if not (self.is_own or adapts(self.settings)):  # Nothing may depend on a held-out domain.
            temperature = fitted_temperature(own.held_out.logits, own.held_out_labels)
        else:
            found = self._estimate(own, judge, refits)
            temperature = matching_temperature(own.target.logits, found["estimated_accuracy"])
            if self.is_own:
                entries |= self._of_own_target(own, found, familiar)
        trust = Trust(temperature, familiar)
        save_model(assessment.file, own.net.architecture, snapshot(own.net), trust)
        return entries

    def _labels_digest(self) -> str | None:
        if not len(self.given):
            return None
        part = self.plan.run.task.target_train[-1]
        return digest(np.array(pixel_keys(part.images))[part.rows], self.given.numpy())

    def _familiar(self, own: Look) -> Familiar | None:
        """Without held-out images, nothing tells how far a known image may lie."""
        if not self.plan.run.task.holds_source_out:
            return None
        if not len(self.given):
            return own.familiar
        return own.familiar.accepting(own.held_out.vectors, own.target.vectors[-len(self.given) :])

    def _of_own_target(
        self, own: Look, estimated: dict[str, Any], familiar: Familiar | None
    ) -> dict[str, Any]:
        entries = without_labels(self.plan.run.task, own, self._baseline or own)
        seen = WithoutLabels(entries["without_labels"] | estimated)
        if familiar:
            seen.unknown_share = familiar.share_unknown(own.target.vectors)
            seen.false_alarms = familiar.false_alarms
        seen.collapsed |= bool(self._teachers and self._teachers.collapsed and seen.skewed)
        return entries | {"without_labels": seen}

    def _estimate(self, own: Look, judge: Look, refits: bool) -> dict[str, Any]:
        answers = own.target.logits.argmax(dim=1)
        if refits:
            accuracy = self._after_labels(answers, own, judge)
            return {"estimated_accuracy": accuracy, "no_range": "labels"}
        if self._teachers:
            return _of_student(self._teachers, answers == judge.target.logits.argmax(dim=1))
        found = estimate(answers, judge, beliefs_of(judge))
        return {"estimated_accuracy": found.accuracy} | self._range(found)

    def _after_labels(self, answers: Tensor, own: Look, judge: Look) -> float:
        """The new head learned soft answers. It is a little too sure, and the judge too shy."""
        corrections = Corrections(judge.target.vectors, self.given, own.net.classes)
        judged = estimate(answers, judge, corrections.of(beliefs_of(judge))).accuracy
        return (2 * mean_confidence(own.target.logits) + judged) / 3

    def _range(self, found: Estimate) -> dict[str, Any]:
        model, task = self.settings.model, self.plan.run.task
        is_published = model.pretrained and not model.get("weights")
        is_measured = is_published and model.frozen and model.name.startswith(MEASURED_TRUNK)
        if not found.is_near:
            return {"no_range": "too_far"}
        if not is_measured or self.plan.role == "teacher" or not task.holds_source_out:
            return {"no_range": "unmeasured"}
        return {"accuracy_range": found.range}

    @cached_property
    def _baseline(self) -> Look | None:
        assessment = self.assessment
        if assessment.baseline is None:
            return None
        return Look(assessment.baseline, self.sample, assessment.device, assessment.baseline_reuse)

    @cached_property
    def _teachers(self) -> WithoutLabels | None:
        """What a teacher that adapted on this target said of it."""
        teacher = self.plan.teacher_run
        return teacher.view_of(self.plan.run.task.target_train[0]) if teacher else None


def _of_student(teachers: WithoutLabels, agrees: Tensor) -> dict[str, Any]:
    """It takes over an adapted teacher's confidence, so its own says nothing."""
    agreement = agrees.double().mean().item()
    found = {"estimated_accuracy": teachers.estimated_accuracy * agreement}
    if not teachers.accuracy_range:
        return found | {"no_range": teachers.no_range or "unmeasured"}
    (low, high), apart = teachers.accuracy_range, 1 - agreement
    return found | {"accuracy_range": [max(0.0, low - apart), min(1.0, high + apart)]}
