"""What a net is fed for a part of a split: pixels, or what its fixed trunk made of them."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from shiftlab.data.features import Features
from shiftlab.data.pixels import Augment, open_pixels
from shiftlab.data.task import Part, count_rows
from shiftlab.models.net import Net
from shiftlab.models.tap import Tap


class Inputs(Protocol):
    """Pixels or Features of one domain."""

    def take(self, rows: np.ndarray, augment: Augment | None = None) -> Tensor: ...


OpenInputs = Callable[[Part], Inputs]


def net_inputs(net: Net, cache_features: bool, device: torch.device) -> OpenInputs:
    opened: dict[str, Inputs] = {}

    def open_inputs(part: Part) -> Inputs:
        if part.domain not in opened:
            pixels = open_pixels(part, net.architecture.preprocessing)
            opened[part.domain] = Features(Tap(net), pixels, device) if cache_features else pixels
        return opened[part.domain]

    return open_inputs


def teacher_inputs(
    tap: Tap, parts: Sequence[Part], limit_gb: float, device: torch.device
) -> OpenInputs:
    """The teacher's cache, unless the maps that a method reads would outgrow the limit."""
    gigabytes = 4 * sum(map(math.prod, tap.shapes)) * count_rows(parts) / 1e9
    fits = gigabytes < limit_gb
    if not (tap.shapes and fits):
        return net_inputs(tap.net, fits, device)
    preprocessing = tap.net.architecture.preprocessing
    return lambda part: Features(tap, open_pixels(part, preprocessing), device, part.rows)
