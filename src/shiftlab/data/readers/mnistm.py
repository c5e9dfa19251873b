"""MNIST (LeCun et al. 1998) and MNIST-M (Ganin et al. 2016), with their official test splits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shiftlab.data.domain import Domain, ImageArray, ImageFiles, Images
from shiftlab.data.readers.image_lists import matched_lines
from shiftlab.data.readers.locate import locate
from shiftlab.data.readers.mnist import find_mnist, read_mnist

LIST_LINE = re.compile(r"(?:.*/)?(?P<file>[^/]+?)\s+(?P<digit>\d)")


@dataclass(frozen=True, kw_only=True)
class MNISTM:
    root: str

    def read(self, domain: str, spellings: Sequence[str]) -> Domain:
        images: Images
        if domain == "mnist":
            folder = find_mnist(self.root)
            x_train, train = read_mnist(folder, "train")
            x_test, test = read_mnist(folder, "t10k")
            images = ImageArray(np.concatenate([x_train, x_test]))
        else:
            folder = locate("MNIST-M", self.root, ["mnist_m"])
            f_train, train = _read_list(folder, "train")
            f_test, test = _read_list(folder, "test")
            images = ImageFiles(f_train + f_test)
        held_out = np.arange(len(images)) >= len(train)
        labels = np.concatenate([train, test]).astype("U1")
        return Domain(domain, images, labels, held_out, folder=folder)


def _read_list(folder: Path, split: str) -> tuple[list[Path], np.ndarray]:
    listing = locate("MNIST-M's labels", str(folder), [f"mnist_m_{split}_labels.txt"])
    images = folder / f"mnist_m_{split}"
    lines = list(matched_lines(listing, LIST_LINE, "<file> <digit>"))
    digits = np.array([int(line["digit"]) for line in lines], dtype=np.uint8)
    return [images / line["file"] for line in lines], digits
