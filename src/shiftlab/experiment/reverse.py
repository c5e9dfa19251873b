"""Reverse validation's second training: from the pseudo-labelled target back to the source."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from shiftlab.config.instantiate import find_target
from shiftlab.config.settings import changing_callbacks
from shiftlab.console import wording
from shiftlab.data.splits import hold_out_by_class
from shiftlab.data.task import TargetLabels, Task, labels_of
from shiftlab.errors import DivergedError
from shiftlab.experiment.assemble import assemble
from shiftlab.experiment.plan import Plan, Stage
from shiftlab.experiment.pretrained import pretrained_net
from shiftlab.models.files import load_model
from shiftlab.models.net import Net
from shiftlab.runs.folder import RunFolder
from shiftlab.seeding import generator
from shiftlab.training.fit import fit
from shiftlab.training.scoring import predict
from shiftlab.validators.accuracy import macro_accuracy
from shiftlab.validators.reverse import Reverse


def reverse_score(plan: Plan, device: torch.device, pseudo_labels: Tensor, adapted: bool) -> float:
    """Macro accuracy on src_val. The second model starts from weights that saw no source label."""
    task = plan.run.task
    labels = torch.tensor(labels_of(task.src_val))
    if len(pseudo_labels.unique()) == 1:
        return macro_accuracy(pseudo_labels[:1].expand_as(labels), labels)
    try:
        net = _second_model(plan, _reversed(task, pseudo_labels.numpy()), device, adapted)
    except DivergedError:
        return float("nan")
    frozen = plan.settings.model.frozen and plan.settings.model.pretrained
    predictions = predict(net, task.src_val, device, "domain" if frozen else "nothing")
    return macro_accuracy(predictions, labels)


def _reversed(task: Task, pseudo_labels: np.ndarray) -> Task:
    pseudo_labels = pseudo_labels[: len(task.target_train[0].rows)]  # without the labeled few
    target = replace(task.target_train[0], labels=pseudo_labels)
    held_out = hold_out_by_class(pseudo_labels, generator("reverse split"))
    unlabeled = tuple(replace(part, labels=None, groups=None) for part in task.src_train)
    return Task(task.classes, (target.subset(~held_out),), (target.subset(held_out),), unlabeled)


def _second_model(plan: Plan, task: Task, device: torch.device, adapted: bool) -> Net:
    def trained(stage: Stage, name: str, start: Net | None) -> Net:
        folder = RunFolder(plan.folder.scratch / f"reverse-{name}")
        label, unknown = wording(f"the reverse {name}"), TargetLabels(*np.empty((2, 0), int))
        fit(assemble(stage, device, label=label, source_only=start, target_labels=unknown), folder)
        return load_model(folder.model)

    start = None
    if first := plan.pretraining:
        source = task.without_target()
        first = Stage(first.settings, source, first.fingerprint | {"data": source.digest})
        if not adapted:  # The same in every trial, so it is cached.
            return pretrained_net(first, device, wording("the reverse source-only model"))
        start = trained(first, "source-only model", None)

    settings = plan.settings
    nodes = [settings.validator, *filter(None, settings.recorded.values())]
    guide = next(n["guide"] for n in nodes if issubclass(find_target("validator", n), Reverse))
    recorded = {k: v for k, v in settings.recorded.items() if k == "source_accuracy"}
    own = {"validator": guide, "recorded": recorded, "keep_weights": True}
    own["outputs"] = {"max_rows": 0}
    own["callbacks"] = changing_callbacks(settings)
    return trained(replace(plan.run, settings=settings | own, task=task), "adaptation", start)
