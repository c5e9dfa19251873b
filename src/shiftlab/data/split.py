"""A split's inputs by id: made on the host, or ordered from the device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Self

import numpy as np
import torch
from torch import Tensor

from shiftlab.data.augmentations import CropFlip, Intensity, Unflipped
from shiftlab.data.inputs import OpenInputs
from shiftlab.data.on_device.stock import Stock
from shiftlab.data.on_device.transforms import BatchAugment, batched
from shiftlab.data.pixels import Augment, CachedPixels, Pixels
from shiftlab.data.task import Part, domains_of, groups_of, labels_of
from shiftlab.hardware import send


@dataclass(frozen=True)
class Order:
    """Rows that the device will take from a stock of images, or from a table of features."""

    stock: Stock | Tensor
    rows: np.ndarray
    augment: BatchAugment | None = None

    def on(self, device: torch.device) -> Tensor:
        if isinstance(self.stock, Tensor):
            return self.stock.index_select(0, send(self.rows, device))
        assert self.augment
        is_there = self.stock.pixels.device == device
        return self.augment(self.stock if is_there else self.stock.to(device), self.rows)

    def pin_memory(self) -> Self:
        return replace(self, stock=self.stock.pin_memory())


Fetched = Tensor | Unflipped | Order


def delivered(fetched: Fetched, device: torch.device) -> Tensor:
    return send(fetched, device) if isinstance(fetched, Tensor) else fetched.on(device)


class Split:
    """Parts laid end to end. An id is a position in the whole."""

    def __init__(self, parts: Sequence[Part], open_inputs: OpenInputs) -> None:
        self.inputs = [open_inputs(part) for part in parts]
        self.sizes = [len(part.rows) for part in parts]
        self.rows = np.concatenate([part.rows for part in parts])
        self.domains = domains_of(parts)
        self.labels, self.groups = labels_of(parts), groups_of(parts)
        self.pixels = [each for each in self.inputs if isinstance(each, Pixels)]  # none or all
        self.resident: Stock | Tensor | None = None  # a copy of it all on the device

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, ids: np.ndarray, augment: Augment | None = None) -> Tensor:
        if len(self.inputs) == 1:
            return self.inputs[0].take(self.rows[ids], augment)
        pieces = [self.inputs[domain].take(rows, augment) for domain, rows in self._by_domain(ids)]
        return torch.cat(pieces)[self._places(ids)]

    def fetch(self, ids: np.ndarray, augment: Augment | None, on_gpu: bool) -> Fetched:
        """As `take`, but it leaves to the device what that does faster."""
        if isinstance(self.resident, Tensor):
            return Order(self.resident, ids)
        if (on_gpu or isinstance(augment, Intensity)) and (together := self.batched(augment)):
            if self.resident:
                return Order(self.resident, ids, together)
            return Order(self._stock(ids), np.arange(len(ids)), together)
        if not isinstance(augment, CropFlip):
            return self.take(ids, augment)
        flips: list[bool] = []
        x = self.take(ids, partial(augment.crop_and_note_flip, flips))
        return Unflipped(x, torch.tensor(flips)[self._places(ids)])

    def batched(self, augment: Augment | None) -> BatchAugment | None:
        return batched(augment, self.pixels[0].preprocessing.shape) if self.pixels else None

    def resident_bytes(self) -> float:
        """What `keep_on` would take of the device. Images without a cache are not to be kept."""
        if not self.pixels:
            return len(self) * self.take(np.array([0])).nbytes
        return sum(
            size * each.path.stat().st_size / each.count if isinstance(each, CachedPixels) else inf
            for each, size in zip(self.pixels, self.sizes, strict=True)
        )

    def keep_on(self, device: torch.device) -> None:
        ids = np.arange(len(self))
        self.resident = (self._stock(ids) if self.pixels else self.take(ids)).to(device)

    def _stock(self, ids: np.ndarray) -> Stock:
        images = [x for n, rows in self._by_domain(ids) for x in self.pixels[n].resized(rows)]
        return Stock.of([images[n] for n in self._places(ids)], self.pixels[0].preprocessing.shape)

    def _by_domain(self, ids: np.ndarray) -> list[tuple[int, np.ndarray]]:
        domains = self.domains[ids]
        return [(domain, self.rows[ids[domains == domain]]) for domain in np.unique(domains)]

    def _places(self, ids: np.ndarray) -> np.ndarray:
        """Where each id comes when the domains are read in turn."""
        return np.argsort(np.argsort(self.domains[ids], kind="stable"))
