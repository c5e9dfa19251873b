"""Datasets whose items are whole batches, read from the caches in one piece."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms.v2 import Compose

from shiftlab.data.augmentations import CropFlip, Unflipped
from shiftlab.data.inputs import OpenInputs
from shiftlab.data.mixing import Mix
from shiftlab.data.pixels import Augment, unit_range
from shiftlab.data.sampling import Sampler, by_weight, in_epochs
from shiftlab.data.task import Part, domains_of, groups_of, labels_of
from shiftlab.hardware import seed_torch
from shiftlab.processes import share_of
from shiftlab.seeding import derive_seed
from shiftlab.types import Batch, EvalBatch, SplitName, UDABatch

Balance = Literal["classes", "groups"] | None  # what is drawn equally often


class Split:
    """Parts laid end to end. An id is a position in the whole."""

    def __init__(self, parts: Sequence[Part], open_inputs: OpenInputs) -> None:
        self.inputs = [open_inputs(part) for part in parts]
        self.sizes = [len(part.rows) for part in parts]
        self.rows = np.concatenate([part.rows for part in parts])
        self.domains = domains_of(parts)
        self.labels, self.groups = labels_of(parts), groups_of(parts)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, ids: np.ndarray, augment: Augment | None = None) -> Tensor:
        if len(self.inputs) == 1:
            return self.inputs[0].take(self.rows[ids], augment)
        domains = self.domains[ids]
        pieces = [
            self.inputs[domain].take(self.rows[ids[domains == domain]], augment)
            for domain in np.unique(domains)
        ]
        return torch.cat(pieces)[self._places(ids)]

    def draw(self, ids: np.ndarray, augment: Augment | None) -> Tensor | Unflipped:
        """As `take`, but it leaves to the device what that can do."""
        if not isinstance(augment, CropFlip):
            return self.take(ids, augment)
        flips: list[bool] = []
        x = self.take(ids, partial(augment.crop_and_note_flip, flips))
        return Unflipped(x, torch.tensor(flips)[self._places(ids)])

    def _places(self, ids: np.ndarray) -> np.ndarray:
        """Where each id comes when the domains are read in turn."""
        return np.argsort(np.argsort(self.domains[ids], kind="stable"))


@dataclass(frozen=True)
class Requests:
    """What an adaptation method asks of its batches."""

    views: Sequence[Augment] = ()
    target_weights: Callable[[], np.ndarray] | None = None  # its latest; if all are 0, use epochs


@dataclass
class TrainBatches(Dataset[Batch | UDABatch]):
    """Item n is the batch of step n, whichever process makes it and whatever came before."""

    source: Split
    target: Split | None
    teacher_source: Split | None
    requests: Requests
    sampler: Sampler
    balance: Balance
    augment: Augment | None
    mix: Mix | None
    batch_size: int
    seed: int
    rank: int = 0  # Each of several processes draws other images.
    processes: int = 1

    def __getitem__(self, step: int) -> Batch | UDABatch:
        if not (self.augment or self.mix or self.requests.views):
            return self._batch(step)
        with torch.random.fork_rng(devices=[]):
            seed_torch(derive_seed(self.seed, "augment", self._draw_number(step)))
            return self._batch(step)

    def _draw_number(self, step: int) -> int:
        return step * self.processes + self.rank

    def _batch(self, step: int) -> Batch | UDABatch:
        source = self.source
        assert source.labels is not None
        kinds = {None: None, "classes": source.labels, "groups": source.groups}[self.balance]
        ids = self.sampler(source.sizes, self.batch_size, self.seed, self._draw_number(step), kinds)
        x: Any = source.take(ids, self.augment) if self.mix else source.draw(ids, self.augment)
        y = torch.from_numpy(source.labels[ids])
        domains = torch.from_numpy(source.domains[ids])
        if self.mix:
            x, y = self.mix(unit_range(x), y, domains)
        target = self._target_batch(self.target, step) if self.target else None
        if target and not self.teacher_source:
            return UDABatch(x, y, *target)
        x_teacher = None if self.teacher_source is None else self.teacher_source.take(ids)
        groups = torch.from_numpy(source.groups[ids])
        on_target = target[:2] if target else (None, None)
        return Batch(x, y, domains, groups, torch.from_numpy(ids), x_teacher, *on_target)

    def _target_batch(self, target: Split, step: int) -> tuple[Any, Tensor, Tensor | None]:
        weights = self.requests.target_weights() if self.requests.target_weights else None
        if weights is not None and weights.any():
            ids = by_weight(weights, self.batch_size, self.seed, self._draw_number(step), "target")
        else:
            of_all = in_epochs(target.sizes, self.processes * self.batch_size, self.seed, step)
            ids = of_all.reshape(self.processes, -1)[self.rank]
        x, usual = target.draw(ids, self.augment), [self.augment] if self.augment else []
        views = [target.take(ids, Compose([*usual, view])) for view in self.requests.views]
        return x, torch.from_numpy(ids), torch.stack(views) if views else None


@dataclass
class EvalBatches(Dataset[EvalBatch]):
    """A split's rows once each, in order and unaugmented."""

    name: SplitName
    split: Split
    batch_size: int
    ids: range | None = None  # by default all

    def __len__(self) -> int:
        return max(1, -(-len(self._ids) // self.batch_size))

    def __getitem__(self, index: int) -> EvalBatch:
        """A process without rows must validate too, so it is given one that is then dropped."""
        ids = self._ids[index * self.batch_size : (index + 1) * self.batch_size]
        return EvalBatch(self.split.take(np.array(ids or [0])), self.name)

    def own_share(self) -> "EvalBatches":
        """What this one of several processes evaluates."""
        return replace(self, ids=share_of(len(self.split)))

    @property
    def _ids(self) -> range:
        return range(len(self.split)) if self.ids is None else self.ids
