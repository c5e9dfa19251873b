"""What a model's answers on a target say of its class shares, though the target has no labels."""

from typing import Any

import torch

from shiftlab.data.task import Task, labels_of
from shiftlab.training.looks import Look
from shiftlab.training.scoring import scores
from shiftlab.training.skew import compare_answers
from shiftlab.validators.accuracy import class_shares
from shiftlab.validators.association import evenness


def without_labels(task: Task, own: Look, before: Look) -> dict[str, Any]:
    """`before` is the source-only model or the teacher, or else the model itself."""
    classes, labeled = len(task.classes), torch.tensor(labels_of((*task.src_train, *task.src_val)))
    on_source, on_target, earlier = (
        seen.logits.argmax(dim=1) for seen in (own.held_out, own.target, before.target)
    )
    source, predicted = class_shares(labeled, classes), class_shares(on_target, classes)
    pairs = zip(task.classes, source.tolist(), predicted.tolist(), strict=True)
    answers = compare_answers(on_target, earlier, classes)
    # On the source the true shares are known, so there skewed answers do prove a collapse.
    said, true = (evenness(y, classes) for y in (on_source, own.held_out_labels))
    answers["collapsed"] |= answers["skewed"] and said < true / 2
    return {
        "source_validation": scores(on_source, own.held_out_labels, task.classes),
        "without_labels": {
            "n": len(on_target),
            **answers,
            "classes": {name: {"source_share": s, "predicted_share": p} for name, s, p in pairs},
        },
    }
