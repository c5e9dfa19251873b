"""What can be said of a model on a target that has no labels."""

from typing import Any, NamedTuple

import torch

from shiftlab.data.task import Task, labels_of
from shiftlab.models.net import Net
from shiftlab.training.scoring import Reuse, logits_of, scores
from shiftlab.training.skew import compare_answers
from shiftlab.validators.accuracy import class_shares
from shiftlab.validators.association import evenness
from shiftlab.validators.atc import ATC
from shiftlab.validators.outputs import SplitOutputs


class BothSides(NamedTuple):
    source: SplitOutputs  # on src_val, with its labels
    target: SplitOutputs


def both_sides(net: Net, task: Task, device: torch.device, reuse: Reuse) -> BothSides:
    source, target = (
        torch.cat(list(logits_of(net, parts, device, reuse)))
        for parts in (task.src_val, task.target_train)
    )
    labels = torch.tensor(labels_of(task.src_val))
    return BothSides(SplitOutputs(source, labels=labels), SplitOutputs(target))


def without_labels(task: Task, own: BothSides, before: BothSides) -> dict[str, Any]:
    """`before` is the source-only model or the teacher, or else the model itself."""
    assert own.source.labels is not None
    labeled = torch.tensor(labels_of((*task.src_train, *task.src_val)))
    source = class_shares(labeled, len(task.classes))
    predicted = class_shares(own.target.predictions, len(task.classes))
    pairs = zip(task.classes, source.tolist(), predicted.tolist(), strict=True)
    answers = compare_answers(own.target.predictions, before.target.predictions, len(task.classes))
    # On the source the true shares are known, so there skewed answers do prove a collapse.
    said, true = (
        evenness(y, len(task.classes)) for y in (own.source.predictions, own.source.labels)
    )
    answers["collapsed"] |= answers["skewed"] and said < true / 2
    return {
        "source_validation": scores(own.source.predictions, own.source.labels, task.classes),
        "without_labels": {
            "n": len(own.target.logits),
            "estimated_accuracy": estimated_accuracy(own, before),
            **answers,
            "classes": {name: {"source_share": s, "predicted_share": p} for name, s, p in pairs},
        },
    }


def estimated_accuracy(own: BothSides, before: BothSides) -> float:
    """The mean of two ATCs: an adapted model is too sure, and the one before lacks its gain."""
    return (_atc(own) + _atc(before)) / 2


def _atc(seen: BothSides) -> float:
    atc = ATC(name="atc", confidence="neg_entropy")
    # Without a source error, ATC's own threshold would pass every image.
    least_sure = atc.confidences(seen.source.logits).min().item()
    threshold = max(atc.threshold(seen.source), least_sure)
    return (atc.confidences(seen.target.logits) >= threshold).double().mean().item()
