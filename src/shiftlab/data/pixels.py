"""Images, decoded and resized once into a memory-mapped file."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftlab.data.decoding import decode_all
from shiftlab.data.domain import Images
from shiftlab.fingerprint.code import code_digest
from shiftlab.fingerprint.content import digest
from shiftlab.preprocessing import Preprocessing
from shiftlab.storage import cached_file

Augment = Callable[[Tensor], Tensor]


class Pixels:
    """The file holds every image's H × W × 3 bytes in turn, then all (H, W) as int32."""

    def __init__(self, images: Images, preprocessing: Preprocessing) -> None:
        self.preprocessing, self.count = preprocessing, len(images)
        self.digest = digest(images.digest, vars(preprocessing), code_digest([__name__]))

        def write(path: Path) -> None:
            shapes = []
            with path.open("wb") as file:
                for pixels in decode_all(images, preprocessing):
                    file.write(pixels.tobytes())
                    shapes.append(pixels.shape[:2])
                file.write(np.array(shapes, dtype="<i4").tobytes())

        self.path = cached_file(f"pixels/{self.digest}.bin", write)

    def take(self, rows: np.ndarray, augment: Augment | None = None) -> Tensor:
        """uint8 images of shape (N, 3, H, W), channels last in memory."""
        shape = self.preprocessing.shape
        if augment is None and self.preprocessing.crop_fraction is None:
            batch = self._mapped[0].reshape(-1, *shape, 3)[rows]
        else:
            images = [self._image(row) for row in rows]
            if augment is not None:
                images = [_augmented(image, augment) for image in images]
            batch = np.empty((len(rows), *shape, 3), dtype=np.uint8)
            np.stack([self.preprocessing.crop(image) for image in images], out=batch)
        return torch.from_numpy(batch).permute(0, 3, 1, 2)

    def _image(self, row: int) -> np.ndarray:
        pixels, shapes, starts = self._mapped
        return pixels[starts[row] : starts[row + 1]].reshape(*shapes[row], 3)

    @cached_property
    def _mapped(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        file = np.asarray(np.memmap(self.path, dtype=np.uint8, mode="r"))
        pixels, table = np.split(file, [len(file) - 8 * self.count])
        shapes = table.view("<i4").reshape(-1, 2).astype(np.int64)
        return pixels, shapes, np.concatenate([[0], (3 * shapes.prod(axis=1)).cumsum()])

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker maps the file itself instead of receiving a copy of it.
        return {name: value for name, value in vars(self).items() if name != "_mapped"}


def _augmented(image: np.ndarray, augment: Augment) -> np.ndarray:
    return augment(torch.tensor(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def unit_range(x: Tensor) -> Tensor:
    """Pixels travel as uint8 and become floats in [0, 1] on the device. Features pass through."""
    return x / 255 if x.dtype == torch.uint8 else x
