"""Datasets whose items are whole batches, read from the caches in one piece."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms.v2 import Compose

from shiftlab.data.inputs import OpenInputs
from shiftlab.data.mixing import Mix
from shiftlab.data.pixels import Augment, unit_range
from shiftlab.data.sampling import Sampler, by_weight, in_epochs
from shiftlab.data.task import Part, domains_of, groups_of, labels_of
from shiftlab.hardware import seed_torch
from shiftlab.seeding import derive_seed
from shiftlab.types import Batch, EvalBatch, SplitName, UDABatch

Balance = Literal["classes", "groups"] | None  # what is drawn equally often


class Split:
    """Parts laid end to end. An id is a position in the whole."""

    def __init__(self, parts: Sequence[Part], open_inputs: OpenInputs) -> None:
        self.inputs = [open_inputs(part) for part in parts]
        self.sizes = [len(part.rows) for part in parts]
        self.rows = np.concatenate([part.rows for part in parts])
        self.domains, self.labels, self.groups = (
            domains_of(parts),
            labels_of(parts),
            groups_of(parts),
        )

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
    target_weights: Callable[[], Tensor] | None = None  # its latest; if all are 0, use epochs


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

    def __getitem__(self, step: int) -> Batch | UDABatch:
        if not (self.augment or self.mix or self.requests.views):
            return self._batch(step)
        with torch.random.fork_rng(devices=[]):
            seed_torch(derive_seed(self.seed, "augment", step))
            return self._batch(step)

    def _batch(self, step: int) -> Batch | UDABatch:
        source = self.source
        assert source.labels is not None
        kinds = {None: None, "classes": source.labels, "groups": source.groups}[self.balance]
        ids = self.sampler(source.sizes, self.batch_size, self.seed, step, kinds)
        x, y = source.take(ids, self.augment), torch.from_numpy(source.labels[ids])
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
