"""Datasets whose items are whole batches, read from the caches in one piece."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms.v2 import Compose

from shiftlab.data.pixels import Augment
from shiftlab.data.sampling import Sampler, by_weight, in_epochs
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


@dataclass(frozen=True)
class Requests:
    """What an adaptation method asks of its batches."""

    views: Sequence[Augment] = ()
    balanced_source: bool = False
    target_weights: Callable[[], Tensor] | None = None  # its latest; if all are 0, use epochs


@dataclass
class TrainBatches(Dataset[Batch | UDABatch]):
    """Item n is the batch of step n, whichever process makes it and whatever came before."""

    source: Split
    target: Split | None
    teacher_source: Split | None
    requests: Requests
    sampler: Sampler
    augment: Augment | None
    batch_size: int
    seed: int

    def __getitem__(self, step: int) -> Batch | UDABatch:
        if self.augment is None and not self.requests.views:
            return self._batch(step)
        with torch.random.fork_rng(devices=[]):
            seed_torch(derive_seed(self.seed, "augment", step))
            return self._batch(step)

    def _batch(self, step: int) -> Batch | UDABatch:
        labels = self.source.labels
        assert labels is not None
        if self.requests.balanced_source:
            weights = 1 / np.bincount(labels)[labels]
            ids = by_weight(weights, self.batch_size, self.seed, step, "source")
        else:
            ids = self.sampler(self.source.sizes, self.batch_size, self.seed, step)
        x, y = self.source.take(ids, self.augment), torch.from_numpy(labels[ids])
        if self.target is not None:
            return UDABatch(x, y, *self._target_batch(self.target, step))
        x_teacher = None if self.teacher_source is None else self.teacher_source.take(ids)
        domains = torch.from_numpy(self.source.domains[ids])
        return Batch(x, y, domains, torch.from_numpy(ids), x_teacher)

    def _target_batch(self, target: Split, step: int) -> tuple[Tensor, Tensor, Tensor | None]:
        weights = self.requests.target_weights() if self.requests.target_weights else None
        if weights is not None and weights.any():
            ids = by_weight(weights.cpu().numpy(), self.batch_size, self.seed, step, "target")
        else:
            ids = in_epochs(target.sizes, self.batch_size, self.seed, step)
        x, usual = target.take(ids, self.augment), [self.augment] if self.augment else []
        views = [target.take(ids, Compose([*usual, view])) for view in self.requests.views]
        return x, torch.from_numpy(ids), torch.stack(views) if views else None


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
