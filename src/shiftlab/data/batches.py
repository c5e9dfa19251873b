"""Datasets whose items are whole batches, read from the caches in one piece."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms.v2 import Compose

from shiftlab.data.mixing import Mix
from shiftlab.data.pixels import Augment, unit_range
from shiftlab.data.sampling import Sampler, by_weight, in_epochs
from shiftlab.data.split import Fetched, Split, delivered
from shiftlab.hardware import seed_torch, send
from shiftlab.processes import share_of
from shiftlab.seeding import derive_seed
from shiftlab.types import Batch, EvalBatch, SplitName, UDABatch

Balance = Literal["classes", "groups"] | None  # what is drawn equally often


@dataclass(frozen=True)
class Requests:
    """What an adaptation method asks of its batches."""

    views: Sequence[Augment] = ()
    target_weights: Callable[[], np.ndarray] | None = None  # its latest; if all are 0, use epochs


class Draw(NamedTuple):
    """The host's part of a batch."""

    number: int
    ids: np.ndarray
    x: Fetched
    x_teacher: Fetched | None
    ids_tgt: np.ndarray | None = None
    x_tgt: Fetched | None = None
    views_tgt: Sequence[Fetched] = ()


@dataclass
class TrainBatches(Dataset[Draw]):
    """Item n is the draw of step n, whichever process makes it and whatever came before."""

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
    on_gpu: bool = False  # where whole batches are augmented

    def __getitem__(self, step: int) -> Draw:
        number = step * self.processes + self.rank
        if not (self.augment or self.requests.views):
            return self._draw(step, number)
        with torch.random.fork_rng(devices=[]):
            seed_torch(derive_seed(self.seed, "augment", number))
            return self._draw(step, number)

    def finish(self, draw: Draw, device: torch.device) -> Batch | UDABatch:
        """The device's part. The method seeds torch again before its step."""
        if self.augment or self.mix or self.requests.views:
            seed_torch(derive_seed(self.seed, "augment", draw.number), device)

        def inputs(fetched: Fetched) -> Tensor:
            return unit_range(delivered(fetched, device))

        source, ids = self.source, draw.ids
        assert source.labels is not None
        x, y = inputs(draw.x), send(source.labels[ids], device)
        if self.mix:
            x, y = self.mix(x, y, torch.from_numpy(source.domains[ids]))
        on_target: tuple[Tensor, ...] = ()
        if draw.x_tgt is not None and draw.ids_tgt is not None:
            on_target = x_tgt, ids_tgt = inputs(draw.x_tgt), send(draw.ids_tgt, device)
            if not self.teacher_source:
                views = [*map(inputs, draw.views_tgt)]
                return UDABatch(x, y, x_tgt, ids_tgt, torch.stack(views) if views else None)
        domain, group = send(source.domains[ids], device), send(source.groups[ids], device)
        x_teacher = None if draw.x_teacher is None else inputs(draw.x_teacher)
        return Batch(x, y, domain, group, send(ids, device), x_teacher, *on_target)

    @property
    def splits(self) -> list[Split]:
        return [each for each in (self.source, self.target, self.teacher_source) if each]

    @property
    def views(self) -> list[Augment]:
        usual = [self.augment] if self.augment else []
        return [Compose([*usual, view]) for view in self.requests.views]

    def augments_whole_batches(self) -> bool:
        return all(self.source.batched(each) for each in (self.augment, *self.views) if each)

    def _draw(self, step: int, number: int) -> Draw:
        source, target, teacher = self.source, self.target, self.teacher_source
        kinds = {None: None, "classes": source.labels, "groups": source.groups}[self.balance]
        ids = self.sampler(source.sizes, self.batch_size, self.seed, number, kinds)
        x = source.fetch(ids, self.augment, self.on_gpu)
        x_teacher = teacher.fetch(ids, None, self.on_gpu) if teacher else None
        if not target:
            return Draw(number, ids, x, x_teacher)
        ids_tgt = self._target_ids(target, step, number)
        x_tgt, *views = (target.fetch(ids_tgt, a, self.on_gpu) for a in (self.augment, *self.views))
        return Draw(number, ids, x, x_teacher, ids_tgt, x_tgt, views)

    def _target_ids(self, target: Split, step: int, number: int) -> np.ndarray:
        weights = self.requests.target_weights() if self.requests.target_weights else None
        if weights is not None and weights.any():
            return by_weight(weights, self.batch_size, self.seed, number, "target")
        of_all = in_epochs(target.sizes, self.processes * self.batch_size, self.seed, step)
        return of_all.reshape(self.processes, -1)[self.rank]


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
