"""Datasets whose items are whole batches, read from the caches in one piece."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from shiftlab.data.pixels import Augment
from shiftlab.data.sampling import Sampler, in_epochs
from shiftlab.data.task import Part
from shiftlab.hardware import seed_torch
from shiftlab.seeding import derive_seed
from shiftlab.types import Batch, EvalBatch, SplitName, UDABatch


class Inputs(Protocol):
    """Pixels or Features of one domain."""

    def take(self, rows: np.ndarray, augment: Augment | None = None) -> Tensor: ...


OpenInputs = Callable[[Part], Inputs]


class Split:
    """Parts laid end to end. An id is a position in the whole."""

    def __init__(self, parts: Sequence[Part], open_inputs: OpenInputs) -> None:
        self.inputs = [open_inputs(part) for part in parts]
        self.sizes = [len(part.rows) for part in parts]
        self.rows = np.concatenate([part.rows for part in parts])
        self.domains = np.repeat(np.arange(len(parts)), self.sizes)
        labels = [part.labels for part in parts if part.labels is not None]
        self.labels = np.concatenate(labels) if labels else None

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
        return torch.cat(pieces)[np.argsort(np.argsort(domains, kind="stable"))]


@dataclass
class TrainBatches(Dataset[Batch | UDABatch]):
    """Item n is the batch of step n, whichever process makes it and whatever came before."""

    source: Split
    target: Split | None
    teacher_source: Split | None
    sampler: Sampler
    augment: Augment | None
    batch_size: int
    seed: int

    def __getitem__(self, step: int) -> Batch | UDABatch:
        if self.augment is None:
            return self._batch(step)
        with torch.random.fork_rng(devices=[]):
            seed_torch(derive_seed(self.seed, "augment", step))
            return self._batch(step)

    def _batch(self, step: int) -> Batch | UDABatch:
        assert self.source.labels is not None
        ids = self.sampler(self.source.sizes, self.batch_size, self.seed, step)
        x, y = self.source.take(ids, self.augment), torch.from_numpy(self.source.labels[ids])
        if self.target is not None:
            ids = in_epochs(self.target.sizes, self.batch_size, self.seed, step)
            return UDABatch(x, y, self.target.take(ids, self.augment), torch.from_numpy(ids))
        x_teacher = None if self.teacher_source is None else self.teacher_source.take(ids)
        domains = torch.from_numpy(self.source.domains[ids])
        return Batch(x, y, domains, torch.from_numpy(ids), x_teacher)


@dataclass
class EvalBatches(Dataset[EvalBatch]):
    """A split's rows once each, in order and unaugmented."""

    name: SplitName
    split: Split
    batch_size: int

    def __len__(self) -> int:
        return -(-len(self.split) // self.batch_size)

    def __getitem__(self, index: int) -> EvalBatch:
        start = index * self.batch_size
        ids = np.arange(start, min(start + self.batch_size, len(self.split)))
        return EvalBatch(self.split.take(ids), self.name)
