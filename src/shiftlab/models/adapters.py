"""Layers from a student's maps to a teacher's. They train with the student and are not saved."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, softplus

from shiftlab.losses.feature_maps import gaussian_nll


def regressor(inputs: int, outputs: int, relu: bool = False) -> nn.Module:
    layers = OrderedDict(conv=nn.Conv2d(inputs, outputs, 1), bn=nn.BatchNorm2d(outputs))
    return nn.Sequential(layers | ({"relu": nn.ReLU()} if relu else {}))


class FactorNet(nn.ModuleList):
    """3 × 3 convolutions through `widths`, each followed by a leaky ReLU."""

    def __init__(self, widths: Sequence[int], transposed: bool = False) -> None:
        conv = nn.ConvTranspose2d if transposed else nn.Conv2d
        super().__init__(conv(a, b, 3, padding=1) for a, b in pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        for conv in self:
            x = nn.functional.leaky_relu(conv(x), 0.1)
        return x


class GaussianPredictor(nn.Module):
    """The mean of a teacher's map given the student's, and a variance per channel."""

    def __init__(self, inputs: int, outputs: int, variance: float) -> None:
        super().__init__()
        self.conv0 = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.conv1 = nn.Conv2d(outputs, outputs, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 1, bias=False)
        inverse_softplus = variance + math.log(-math.expm1(-variance))
        self.rho = nn.Parameter(torch.full((outputs,), inverse_softplus))

    def forward(self, student: Tensor, teacher: Tensor) -> Tensor:
        """How unlikely the teacher's map is."""
        mean = self.conv2(self.conv1(self.conv0(student).relu()).relu())
        return gaussian_nll(mean, softplus(self.rho) + 1e-5, teacher)


class Fusion(nn.Module):
    """Blends a student's map with what the deeper levels hand up, by two learned masks."""

    def __init__(self, inputs: int, width: int, outputs: int, is_deepest: bool) -> None:
        super().__init__()
        self.in_conv, self.in_bn = nn.Conv2d(inputs, width, 1, bias=False), nn.BatchNorm2d(width)
        self.gate = None if is_deepest else nn.Conv2d(2 * width, 2, 1)
        self.out_conv = nn.Conv2d(width, outputs, 3, padding=1, bias=False)
        self.out_bn = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor, deeper: Tensor, size: torch.Size) -> tuple[Tensor, Tensor]:
        """The guess at the teacher's map, of H × W `size`, and what to hand up."""
        x = self.in_bn(self.in_conv(x))
        if self.gate is not None:
            deeper = interpolate(deeper, x.shape[2:])
            masks = self.gate(torch.cat([x, deeper], dim=1)).sigmoid()
            x = masks[:, :1] * x + masks[:, 1:] * deeper
        x = interpolate(x, size)
        return self.out_bn(self.out_conv(x)), x


class Review(nn.ModuleList):
    """ReviewKD's chain of fusions. Levels are listed from the shallowest."""

    def __init__(self, inputs: Sequence[int], width: int, outputs: Sequence[int]) -> None:
        super().__init__(
            Fusion(a, width, b, is_deepest=level == len(inputs))
            for level, (a, b) in enumerate(zip(inputs, outputs, strict=True), start=1)
        )

    def forward(self, student: Sequence[Tensor], teacher: Sequence[Tensor]) -> list[Tensor]:
        guesses, deeper = [], None
        for fusion, s, t in reversed(list(zip(self, student, teacher, strict=True))):
            guess, deeper = fusion(s, deeper, t.shape[2:])
            guesses.append(guess)
        return guesses[::-1]
