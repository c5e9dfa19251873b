"""What a distillation method reads from a net: logits, features, and the maps that it chose."""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from shiftlab.hardware import keep_freed_memory
from shiftlab.models.inference import Answer, Batch, fastest_kernels, side_by_side
from shiftlab.models.net import Net
from shiftlab.models.stages import Stages
from shiftlab.types import TappedOutput


def stages_of(net: Net) -> Stages:
    return Stages(net.trunk, net.architecture.trunk, net.architecture.preprocessing.shape)


@dataclass(frozen=True)
class Tap:
    net: Net
    stages: Stages | None = None
    chosen: Sequence[int] = ()
    before_activation: bool = False

    def __call__(self, x: Tensor) -> TappedOutput:
        """From images, or from the rows that `pack` made of them."""
        vector, maps = self._unpack(x) if x.ndim == 2 else self._read(x)
        return TappedOutput(*self.net.classify(vector), maps)

    @torch.no_grad()
    def pack(self, x: Tensor) -> Tensor:
        """All that the trunk contributes, as one float32 row per image."""
        with fastest_kernels(x.device, self.net.trunk_dtype(x.device)):
            vector, maps = self._read(x)
        return torch.cat([vector, *(each.movedim(1, 3).flatten(1) for each in maps)], dim=1).float()

    def map(
        self, work: Callable[[Batch], Answer], batches: Iterable[Batch], device: torch.device
    ) -> Generator[Answer, None, None]:
        """For work that calls `pack`. Hooks and a user's own module may not bear two threads."""
        keep_freed_memory()
        may_share = device.type == "cpu" and not (self.stages or self.net.architecture.module)
        yield from (side_by_side if may_share else map)(work, batches)

    @property
    def shapes(self) -> list[tuple[int, int, int]]:
        return [self.stages[n].shape for n in self.chosen] if self.stages else []

    def _read(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        if not self.stages:
            return self.net.trunk(x), []
        return self.stages.read(x, self.chosen, self.before_activation)

    def _unpack(self, rows: Tensor) -> tuple[Tensor, list[Tensor]]:
        sizes = [math.prod(shape) for shape in self.shapes]
        vector, *flat = rows.split([rows.shape[1] - sum(sizes), *sizes], dim=1)
        pairs = zip(flat, self.shapes, strict=True)
        return vector, [x.reshape(-1, h, w, c).movedim(3, 1) for x, (c, h, w) in pairs]
