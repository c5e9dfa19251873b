"""MNIST's own files (LeCun et al. 1998), as torchvision unpacks them."""

from pathlib import Path
from typing import Literal

import numpy as np

from shiftlab.data.readers.locate import locate
from shiftlab.errors import UserError


def find_mnist(root: str) -> Path:
    return locate("MNIST", root, ["MNIST/raw"])


def read_mnist(folder: Path, split: Literal["train", "t10k"]) -> tuple[np.ndarray, np.ndarray]:
    """Pixels of shape (N, 28, 28), and digits."""
    images = locate("MNIST's unpacked images", str(folder), [f"{split}-images-idx3-ubyte"])
    labels = locate("MNIST's unpacked labels", str(folder), [f"{split}-labels-idx1-ubyte"])
    pixels, digits = np.fromfile(images, np.uint8)[16:], np.fromfile(labels, np.uint8)[8:]
    if len(pixels) != 28 * 28 * len(digits) or not len(digits):
        raise UserError(f"{images} or {labels.name} is damaged: their lengths do not match.")
    return pixels.reshape(-1, 28, 28), digits
