"""The DataModule that serves every dataset under both protocols."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from shiftlab.data.augmentations import Unflipped
from shiftlab.data.batches import Balance, EvalBatches, Requests, Split, TrainBatches
from shiftlab.data.inputs import OpenInputs
from shiftlab.data.mixing import Mix
from shiftlab.data.pixels import Augment, unit_range
from shiftlab.data.sampling import Sampler
from shiftlab.data.task import Task
from shiftlab.data.workers import obey_only_the_parent
from shiftlab.processes import process_count, rank
from shiftlab.types import SplitName


def validation_steps(steps: int, when: int | Sequence[float], warmup: int = 0) -> list[int]:
    """Up to so many evenly spaced steps, or these shares of the steps after the warm-up."""
    if isinstance(when, int):
        return sorted({-(-steps * n // when) for n in range(1, when + 1)})
    return sorted({warmup + round(share * (steps - warmup)) for share in (0, *when, 1)} - {0})


class ShiftDataModule(LightningDataModule):
    """A Lightning epoch is the stretch of steps from one validation to the next.

    So the last step is always validated, and every checkpoint lies between epochs, where
    Lightning resumes exactly. The module's `current_step` says which stretch comes next.
    """

    def __init__(
        self,
        *,
        task: Task,
        inputs: OpenInputs,
        teacher_inputs: OpenInputs | None,
        adaptation: Requests | None,
        validated: Collection[SplitName],
        sampler: Sampler,
        balance: Balance,
        augment: Augment | None,
        mix: Mix | None,
        batch_size: int,
        eval_batch_size: int,
        stops: Sequence[int],
        seed: int,
        workers: int,
    ) -> None:
        super().__init__()
        self.stops, self.eval_batch_size = stops, eval_batch_size
        # Workers run ahead, so they would draw by weights that the method has since changed.
        self.workers = 0 if adaptation and adaptation.target_weights else workers
        self.eval_batches = [
            EvalBatches(name, Split(getattr(task, name), inputs), eval_batch_size)
            for name in sorted(validated)
        ]
        if not validated:  # Lightning validates only if there is a batch; one also shows NaNs.
            few = [part.subset(np.arange(len(part.rows))[:2]) for part in task.src_train[:1]]
            self.eval_batches = [EvalBatches("src_train", Split(few, inputs), eval_batch_size)]
        self.teacher_target = None
        if adaptation and teacher_inputs:
            self.teacher_target = Split(task.target_train, teacher_inputs)
        self.train_batches = TrainBatches(
            source=Split(task.src_train, inputs),
            target=Split(task.target_train, inputs) if adaptation else None,
            requests=adaptation or Requests(),
            teacher_source=Split(task.src_train, teacher_inputs) if teacher_inputs else None,
            sampler=sampler,
            balance=balance,
            augment=augment,
            mix=mix,
            batch_size=batch_size,
            seed=seed,
        )

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        module: Any = self.trainer.lightning_module
        start = module.current_step
        stop = next((stop for stop in self.stops if stop > start), start)
        batches = replace(self.train_batches, rank=rank(), processes=process_count())
        return self._loader(
            batches,
            sampler=range(start, stop),
            num_workers=self.workers,
            worker_init_fn=obey_only_the_parent,
        )

    def val_dataloader(self) -> list[DataLoader]:
        return [self._loader(batches.own_share()) for batches in self.eval_batches]

    def _loader(self, batches: Dataset, **options: Any) -> DataLoader:
        assert self.trainer is not None
        on_gpu = self.trainer.strategy.root_device.type == "cuda"
        return DataLoader(batches, None, collate_fn=_as_it_is, pin_memory=on_gpu, **options)

    def target_inputs(self, device: torch.device) -> Iterator[Tensor]:
        """This process's share of target_train, in order and unaugmented."""
        assert self.train_batches.target
        batches = EvalBatches("target_train", self.train_batches.target, self.eval_batch_size)
        return _on_device(batches.own_share(), device)

    def source_inputs(self, device: torch.device) -> Iterator[Tensor]:
        """All of src_train, in order and unaugmented."""
        batches = EvalBatches("src_train", self.train_batches.source, self.eval_batch_size)
        return _on_device(batches, device)

    def teacher_target_inputs(self, device: torch.device) -> Iterator[Tensor]:
        assert self.teacher_target
        batches = EvalBatches("target_train", self.teacher_target, self.eval_batch_size)
        return _on_device(batches, device)

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch._make(_model_input(field, device) for field in batch)


def _on_device(batches: EvalBatches, device: torch.device) -> Iterator[Tensor]:
    return (_model_input(batches[index].x, device) for index in range(len(batches)))


def _model_input(field: Any, device: torch.device) -> Any:
    move = partial(Tensor.to, device=device, non_blocking=device.type == "cuda")
    if isinstance(field, Unflipped):
        field = Unflipped(*map(move, field)).flipped()
    return unit_range(move(field)) if isinstance(field, Tensor) else field


def _as_it_is(batch: Any) -> Any:
    return batch
