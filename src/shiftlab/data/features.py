"""A fixed trunk's features, and any maps that are tapped, computed once per image."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftlab.console import progress
from shiftlab.data.pixels import Augment, Pixels, open_pixels, unit_range
from shiftlab.data.task import Part, count_rows
from shiftlab.fingerprint.code import code_digest
from shiftlab.fingerprint.content import digest
from shiftlab.hardware import eval_batch_size, is_faster_in_bf16
from shiftlab.models.files import weights_digest
from shiftlab.models.heads import UnitFeatures
from shiftlab.models.modes import evaluating
from shiftlab.models.net import Net
from shiftlab.models.offered import targets_in
from shiftlab.models.tap import Tap
from shiftlab.seeding import some_rows
from shiftlab.storage import cached_file, require_room

BLOCK = 4096  # rows in memory at a time
BF16_PROBES = 8  # images
BF16_NOISE = 2e-3  # as a share of the features' variance, which is a cosine of 0.999


def run_trunk(tap: Tap, pixels: Pixels, rows: np.ndarray, device: torch.device) -> Iterator[Tensor]:
    """Features batch by batch, in eval mode: as the saved model will compute them."""
    trunk = tap.net.trunk.to(device)
    size = eval_batch_size(pixels.preprocessing.shape, device)

    def pack(start: int) -> Tensor:
        return tap.pack(unit_range(pixels.take(rows[start : start + size]).to(device))).cpu()

    starts = range(0, len(rows), size)
    with evaluating(trunk), progress("Running the trunk", len(rows)) as report:
        for start, features in zip(starts, tap.map(pack, starts, device), strict=True):
            yield features
            report(start + len(features))
    trunk.cpu()


def bears_bf16(net: Net, part: Part, device: torch.device) -> bool:
    """Whether its rounding is small beside what tells these images apart."""
    if not is_faster_in_bf16(net.trunk, device):
        return False
    pixels = open_pixels(part, net.architecture.preprocessing)
    rows = part.rows[some_rows(len(part.rows), BF16_PROBES, "bf16")]
    exact, rounded = (
        torch.cat([*run_trunk(Tap(net.with_trunk_in_bf16(each)), pixels, rows, device)])
        for each in (False, True)
    )
    noise, variance = (each.square().sum() for each in (rounded - exact, exact - exact.mean(dim=0)))
    return bool(noise < BF16_NOISE * variance)


def centre_classifier(net: Net, parts: Sequence[Part], open_inputs: Callable[[Part], Any]) -> None:
    """Give a unit classifier the mean of these images' cached features. Others need nothing."""
    for layer in (each for each in net.modules() if isinstance(each, UnitFeatures)):
        sums = [
            open_inputs(part).take(part.rows[start : start + BLOCK]).double().sum(dim=0)
            for part in parts
            for start in range(0, len(part.rows), BLOCK)
        ]
        layer.centre.copy_(torch.stack(sums).sum(dim=0) / count_rows(parts))


class Features:
    """The cached features of `rows`, by default of all images."""

    def __init__(
        self, tap: Tap, pixels: Pixels, device: torch.device, rows: np.ndarray | None = None
    ) -> None:
        self.rows = np.arange(pixels.count) if rows is None else np.sort(rows)

        def write(path: Path) -> None:
            with path.open("wb") as file:
                for features in run_trunk(tap, pixels, self.rows, device):
                    if not file.tell():
                        require_room(len(self.rows) * features[0].nbytes, "The cached features")
                    file.write(features.numpy().tobytes())

        built = tap.net.architecture
        trunk = built.trunk, built.arguments, built.module, weights_digest(tap.net.trunk)
        code = code_digest([__name__, *targets_in(built.module)])
        maps = list(tap.chosen), tap.before_activation
        arithmetic = device.type, str(tap.net.trunk_dtype(device))
        key = digest(trunk, built.whole_patches, maps, pixels.digest, self.rows, arithmetic, code)
        self.path = cached_file(f"features/{key}.bin", write)
        self._map()

    def take(self, rows: np.ndarray, augment: Augment | None = None) -> Tensor:
        assert augment is None, "cached features cannot be augmented"
        return torch.from_numpy(self._values[np.searchsorted(self.rows, rows)])

    def _map(self) -> None:
        values = np.memmap(self.path, dtype=np.float32, mode="r")
        self._values = np.asarray(values).reshape(len(self.rows), -1)

    # A spawned worker maps the file itself instead of receiving a copy of it.

    def __getstate__(self) -> tuple[Path, np.ndarray]:
        return self.path, self.rows

    def __setstate__(self, state: tuple[Path, np.ndarray]) -> None:
        self.path, self.rows = state
        self._map()
