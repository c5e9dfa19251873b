"""Classifiers: a trunk's features to logits."""

from collections.abc import Callable
from copy import deepcopy

from torch import Tensor, nn


def mlp(width: int, classes: int) -> nn.Sequential:
    """The classifier of the adaptation paper's Table 13."""
    return nn.Sequential(
        *(nn.Linear(width, 256), nn.ReLU(), nn.Dropout(0.5)),
        *(nn.Linear(256, 128), nn.ReLU(), nn.Dropout(0.5)),
        nn.Linear(128, classes),
    )


def linear(width: int, classes: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, classes))


CLASSIFIERS: dict[str, Callable[[int, int], nn.Sequential]] = {"mlp": mlp, "linear": linear}


def fresh_copy(head: nn.Module) -> nn.Module:
    """A head of the same shape, with new random weights."""
    copy = deepcopy(head)
    for layer in copy.modules():
        if reset := getattr(layer, "reset_parameters", None):
            reset()
    return copy


class SummedHeads(nn.ModuleList):
    def forward(self, features: Tensor) -> Tensor:
        first, *others = (head(features) for head in self)
        return sum(others, start=first)
