"""What every method shares: optimizers, the step counter, seeding and evaluation."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from shiftlab.errors import unknown_name
from shiftlab.hardware import seed_torch
from shiftlab.models.net import Net
from shiftlab.seeding import derive_seed
from shiftlab.types import EvalBatch, Losses


class Method(LightningModule):
    """Any state that training changes must be a parameter or a buffer, so that it is resumed."""

    reads_target: ClassVar[bool] = False

    def __init__(
        self,
        *,
        net: Net,
        optimizer: Callable[[Iterable[nn.Parameter]], Optimizer],
        scheduler: Callable[[Optimizer, int], LRScheduler],
        reduction: Literal["mean", "sum"],
        steps: int,
        seed: int,
    ) -> None:
        super().__init__()
        if reduction not in ("mean", "sum"):
            raise unknown_name("reduction", reduction, ["mean", "sum"])
        self.net, self.reduction, self.steps, self.seed = net, reduction, steps, seed
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        # Counts batches, from 1. Lightning's global_step counts every optimizer's steps.
        self.current_step = 0
        self.unread_terms: list[tuple[int, str, Tensor]] = []

    def predictor(self) -> Net:
        """The network that is validated, saved and tested."""
        return self.net

    def optimized_groups(self) -> list[list[nn.Module]]:
        """The modules that each optimizer moves."""
        return [[self]]

    def total(self, losses: Losses, phase: str = "") -> Tensor:
        """Record the weighted terms, and combine them as the protocol says."""
        for name, term in losses.items():
            label = f"{phase}/{name}" if phase else name
            self.unread_terms.append((self.current_step, label, term.detach()))
        terms = torch.stack(list(losses.values()))
        return terms.mean() if self.reduction == "mean" else terms.sum()

    def descend(self, phase: str, losses: Losses, *optimizers: Optimizer) -> None:
        """One of a batch's several updates, with automatic_optimization off."""
        self.zero_grad()
        with torch.autocast(self.device.type, enabled=False):
            self.manual_backward(self.total(losses, phase))
            for optimizer in optimizers:
                optimizer.step()

    def configure_optimizers(self) -> Any:
        groups = [nn.ModuleList(modules) for modules in self.optimized_groups()]
        optimizers = [self.make_optimizer(group.parameters()) for group in groups]
        schedulers = [self.make_scheduler(optimizer, self.steps) for optimizer in optimizers]
        if not self.automatic_optimization:
            return optimizers, schedulers
        return optimizers, [{"scheduler": each, "interval": "step"} for each in schedulers]

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        self.current_step += 1
        seed_torch(derive_seed(self.seed, "step", self.current_step), self.device)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        if not self.automatic_optimization:
            for config in self.trainer.lr_scheduler_configs:
                self.lr_scheduler_step(config.scheduler, metric=None)

    def validation_step(self, batch: EvalBatch, batch_idx: int, dataloader_idx: int = 0) -> Any:
        return self.predictor()(batch.x)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["current_step"] = self.current_step

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.current_step = checkpoint["current_step"]
