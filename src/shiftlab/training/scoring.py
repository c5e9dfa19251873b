"""Scoring a saved model on a split, as `predict` computes it, whatever precision trained it."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, Literal

import numpy as np
import torch
from scipy.special import betaincinv
from torch import Tensor

from shiftlab.data.features import Features, run_trunk
from shiftlab.data.pixels import open_pixels
from shiftlab.data.task import Part
from shiftlab.models.net import Net
from shiftlab.models.tap import Tap
from shiftlab.runs.result import Scores
from shiftlab.validators.accuracy import accuracy_by_group, macro_accuracy, micro_accuracy

# How much of the trunk's work other runs will want again: none, this split's, or the domain's.
Reuse = Literal["nothing", "part", "domain"]


def predict(net: Net, parts: Sequence[Part], device: torch.device, reuse: Reuse) -> Tensor:
    return torch.cat([each.argmax(dim=1) for each in logits_of(net, parts, device, reuse)])


@torch.no_grad()
def logits_of(
    net: Net, parts: Sequence[Part], device: torch.device, reuse: Reuse
) -> Iterator[Tensor]:
    classifier = net.eval().cpu().without_trunk()
    yield from (classifier(each).logits for each in vectors_of(net, parts, device, reuse))


def vectors_of(
    net: Net, parts: Sequence[Part], device: torch.device, reuse: Reuse
) -> Iterator[Tensor]:
    """What the trunk gives, batch by batch."""
    for part in parts:
        pixels = open_pixels(part, net.architecture.preprocessing)
        if reuse == "nothing":
            yield from run_trunk(Tap(net), pixels, part.rows, device)
        else:
            cached = Features(Tap(net), pixels, device, part.rows if reuse == "part" else None)
            yield cached.take(part.rows)


def scores(
    predictions: Tensor, labels: Tensor, classes: Sequence[str], groups: np.ndarray | None = None
) -> Scores:
    """`groups` names each image's (label, attribute) pair, if the data has an attribute."""
    figures = Scores(
        n=len(labels),
        accuracy=micro_accuracy(predictions, labels),
        accuracy_interval=interval(int((predictions == labels).sum()), len(labels)),
        macro_accuracy=macro_accuracy(predictions, labels),
        **_by_class(predictions, labels, classes),
    )
    if groups is None:
        return figures | {"worst_group_accuracy": None}
    names, indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    accuracies = accuracy_by_group(predictions, labels, torch.from_numpy(indices)).tolist()
    each = zip(names.tolist(), sizes.tolist(), accuracies, strict=True)
    by_group = {name: {"n": size, "accuracy": accuracy} for name, size, accuracy in each}
    return figures | {"worst_group_accuracy": min(accuracies), "groups": by_group}


def interval(right: int, count: int) -> list[float]:
    """Clopper and Pearson's, which holds the accuracy at least 95 times in 100, at any count."""
    wrong = count - right
    low = betaincinv(right, wrong + 1, 0.025) if right else 0
    high = betaincinv(right + 1, wrong, 0.975) if wrong else 1
    return [float(low), float(high)]


def _by_class(predictions: Tensor, labels: Tensor, classes: Sequence[str]) -> dict[str, Any]:
    """A share of no images is None. F1 is averaged over the classes that occur, as recall is."""
    counts = (
        each.bincount(minlength=len(classes)).tolist()
        for each in (labels, predictions, labels[predictions == labels])
    )
    rows = list(zip(classes, *counts, strict=True))
    return {
        "macro_f1": fmean(2 * hits / (n + said) for _, n, said, hits in rows if n),
        "classes": {
            name: {
                "n": n,
                "predicted": said,
                "precision": hits / said if said else None,
                "recall": hits / n if n else None,
            }
            for name, n, said, hits in rows
        },
    }
