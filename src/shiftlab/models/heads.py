"""Classifiers: a trunk's features to logits."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

# Logits are this times a weight's length. At 1, a head would need thousands of steps to grow them.
FEATURE_LENGTH = 20.0


class UnitFeatures(nn.Module):
    """(f − centre) / ‖f − centre‖, times a fixed length. The centre is the source's mean."""

    centre: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))

    def forward(self, features: Tensor) -> Tensor:
        return FEATURE_LENGTH * normalize(features - self.centre)


class Dropout(nn.Dropout):
    """On a CPU, torch draws a number per unit, which is a sixth of a step on cached features."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p == 0.5 and x.is_cpu):
            return super().forward(x)
        noise = torch.empty(-(-x.numel() // 8), dtype=torch.int64).random_().view(torch.uint8)
        return x * (noise[: x.numel()].view(x.shape) & 2)  # 0 or 2, as likely as each other


def mlp(width: int, classes: int, dropout: type[nn.Dropout] = nn.Dropout) -> nn.Sequential:
    """The classifier of the adaptation paper's Table 13."""
    return nn.Sequential(
        *(nn.Linear(width, 256), nn.ReLU(), dropout(0.5)),
        *(nn.Linear(256, 128), nn.ReLU(), dropout(0.5)),
        nn.Linear(128, classes),
    )


def linear(width: int, classes: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, classes))


def bottleneck(width: int, classes: int, size: int) -> nn.Sequential:
    """The classifier of the standard protocol."""
    return nn.Sequential(
        *(nn.Linear(width, size), nn.BatchNorm1d(size), nn.ReLU()),
        nn.Linear(size, classes),
    )


def unit_mlp(width: int, classes: int) -> nn.Sequential:
    """For a frozen trunk, where methods need hidden layers."""
    return nn.Sequential(UnitFeatures(width), *mlp(width, classes, Dropout))


def unit_linear(width: int, classes: int) -> nn.Sequential:
    """For a frozen trunk.

    It starts at zero. Training never corrects a random start in directions that the source does
    not use, and those are where another domain's features lie.
    """
    layer = nn.Linear(width, classes)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return nn.Sequential(UnitFeatures(width), layer)


CLASSIFIERS: dict[str, Callable[[int, int], nn.Sequential]] = {
    "mlp": mlp,
    "linear": linear,
    "unit_mlp": unit_mlp,
    "unit_linear": unit_linear,
    "bottleneck": partial(bottleneck, size=256),
    "wide_bottleneck": partial(bottleneck, size=1024),
}


def fresh_copy(head: nn.Module) -> nn.Module:
    """A head of the same shape, with new random weights."""
    copy = deepcopy(head)
    for layer in copy.modules():
        if reset := getattr(layer, "reset_parameters", None):
            reset()
    return copy


def shaken_copy(head: nn.Module, share: float) -> nn.Module:
    """A copy with noise on each linear layer's weights, `share` times their standard deviation."""
    copy = deepcopy(head)
    for weight in (layer.weight.data for layer in copy.modules() if isinstance(layer, nn.Linear)):
        weight += share * weight.std() * torch.randn_like(weight)
    return copy


def first_linear(head: nn.Module) -> nn.Linear:
    return next(layer for layer in head.modules() if isinstance(layer, nn.Linear))


class PairedHeads(nn.Module):
    """first(f) + second(f), or their difference."""

    def __init__(self, first: nn.Module, second: nn.Module, sign: int) -> None:
        super().__init__()
        self.first, self.second, self.sign = first, second, sign

    def forward(self, features: Tensor) -> Tensor:
        return self.first(features) + self.sign * self.second(features)
