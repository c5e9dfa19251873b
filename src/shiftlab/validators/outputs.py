"""One forward pass per split, shared by all validators."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeVar

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn

from shiftlab.data.pixels import unit_range
from shiftlab.data.split import Split
from shiftlab.data.task import Task, domains_of, groups_of, labels_of
from shiftlab.errors import DivergedError
from shiftlab.models.heads import PairedHeads
from shiftlab.models.net import Net
from shiftlab.processes import rank
from shiftlab.types import EvalBatch, SplitName
from shiftlab.validators.independent import independent_features
from shiftlab.validators.matrix import OutputMatrix

Layer = Literal["features", "logits", "preds"]
T = TypeVar("T")


@dataclass(frozen=True)
class SplitOutputs:
    """A checkpoint's outputs on one split: in eval mode, unaugmented and in a fixed order."""

    logits: Tensor
    features: Tensor | None = None
    labels: Tensor | None = None  # None on the target
    domains: Tensor | None = None
    groups: Tensor | None = None  # (label, attribute) pairs if the source has them, else domains

    @property
    def predictions(self) -> Tensor:
        return self.logits.argmax(dim=1)

    def at(self, layer: Layer, rows: Tensor | slice = slice(None)) -> Tensor:
        """These rows' features, logits, or softmax (`preds`)."""
        values = self.features if layer == "features" else self.logits
        assert values is not None
        return values[rows].softmax(dim=1) if layer == "preds" else values[rows]


@dataclass(frozen=True)
class Live:
    """The model itself, which exists only while its validation lasts."""

    target_inputs: Callable[[Tensor], Tensor]  # of these rows: images, or a frozen trunk's features
    logits: Callable[[Tensor], Tensor]  # of such inputs
    trunk_features: Callable[[Tensor], Tensor]  # of these rows, whatever the feature layer
    source_features: Callable[[Tensor], Tensor] | None = None  # likewise of src_val, unless frozen
    # Of these target rows in a named pretrained trunk, or None if its weights cannot be had.
    features_in: Callable[[str, Tensor], Tensor | None] | None = None
    batch_size: int = 1024  # as many inputs as the device takes at once


@dataclass(frozen=True)
class Checkpoint:
    """What a validator may score. The test split is never in it."""

    step: int
    splits: dict[SplitName, SplitOutputs]
    class_weights: Tensor | None = None  # of the last linear layer, of shape (C, D)
    live: Live | None = None
    teacher_logits: Tensor | None = None  # on target_train, for a student that learns there
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def shared(self, compute: Callable[..., T], *settings: Hashable) -> T:
        """compute(self, *settings), once for all the validators that ask for it."""
        if (key := (compute, settings)) not in self._memo:
            self._memo[key] = compute(self, *settings)
        return self._memo[key]


class OutputCollector(Callback):
    """Must precede the validators among the callbacks."""

    checkpoint: Checkpoint

    def __init__(self, task: Task, keep_features: bool) -> None:
        self.task, self.keep_features = task, keep_features
        self.logits: dict[SplitName, OutputMatrix] = {}
        self.features: dict[SplitName, OutputMatrix] = {}

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.checkpoint = Checkpoint(0, {})  # so that two checkpoints' outputs are never held

    def on_validation_batch_end(
        self,
        trainer: Any,
        module: LightningModule,
        outputs: Any,
        batch: EvalBatch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        rows = len(trainer.datamodule.eval_batches[dataloader_idx].split)
        _append(self.logits, batch.split, rows, outputs.logits)
        if self.keep_features:
            _append(self.features, batch.split, rows, outputs.features)

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        for rows in (*self.logits.values(), *self.features.values()):
            rows.hand_to_first_process()
        if rank():
            self.logits, self.features = {}, {}
            return
        splits = {name: self._gather(name) for name in list(self.logits)}
        step, net = module.current_step, module.predictor()
        taught = getattr(module, "teacher_on_target", None)
        live = _live(trainer, net, self.task)
        self.checkpoint = Checkpoint(step, splits, class_weights(net), live, taught)
        for name, outputs in splits.items():
            if not is_finite(outputs.logits):
                raise DivergedError(f"The logits on {name} are not finite at step {step}.")

    def _gather(self, name: SplitName) -> SplitOutputs:
        parts = getattr(self.task, name)
        labels = labels_of(parts)
        return SplitOutputs(
            logits=self.logits.pop(name).values,
            features=self.features.pop(name).values if self.keep_features else None,
            labels=None if labels is None else torch.from_numpy(labels),
            domains=torch.from_numpy(domains_of(parts)),
            groups=torch.from_numpy(groups_of(parts)),
        )


def _append(kept: dict[SplitName, OutputMatrix], name: SplitName, rows: int, batch: Tensor) -> None:
    if name not in kept:
        kept[name] = OutputMatrix(rows, batch.shape[1])
    kept[name].append(batch)


def is_finite(values: Tensor) -> bool:
    """From the extremes, which takes no mask of the matrix's size."""
    return all(extreme.isfinite() for extreme in values.aminmax())


def class_weights(net: Net) -> Tensor:
    """Paired linear heads add up to one layer. Of deeper ones, the first stands for both."""
    paired = net.head if isinstance(net.head, PairedHeads) else None
    own = _linear_weights(paired.first if paired else net.head)
    weights = [*_linear_weights(net.neck), *own][-1]
    if paired and len(own) == 1:
        weights = weights + paired.sign * _linear_weights(paired.second)[-1]
    return weights.detach().to("cpu", torch.float32, copy=True)


def _linear_weights(module: nn.Module) -> list[Tensor]:
    return [layer.weight for layer in module.modules() if isinstance(layer, nn.Linear)]


def _live(trainer: Any, net: Net, task: Task) -> Live | None:
    splits: dict[str, Split] = {each.name: each.split for each in trainer.datamodule.eval_batches}
    if "target_train" not in splits:
        return None
    device, batch_size = trainer.lightning_module.device, trainer.datamodule.eval_batch_size

    def inputs(split: str, rows: Tensor) -> Tensor:
        return unit_range(splits[split].take(rows.numpy()).to(device))

    def logits(x: Tensor) -> Tensor:
        with trainer.precision_plugin.forward_context():
            return net(x).logits.float().cpu()

    def features(split: str, rows: Tensor) -> Tensor:
        batches = (inputs(split, part) for part in rows.split(batch_size))
        with trainer.precision_plugin.forward_context():
            return torch.cat([net.trunk(x).float().cpu() for x in batches])

    def features_in(trunk: str, rows: Tensor) -> Tensor | None:
        if trunk == net.architecture.trunk:
            return features("target_train", rows)
        return independent_features(trunk, task.target_train, rows, device)

    return Live(
        target_inputs=partial(inputs, "target_train"),
        logits=logits,
        trunk_features=partial(features, "target_train"),
        source_features=partial(features, "src_val") if splits["target_train"].pixels else None,
        features_in=features_in,
        batch_size=batch_size,
    )
