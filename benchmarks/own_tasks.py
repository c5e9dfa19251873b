"""Pairs of a published dataset's domains, laid out as a user's two folders."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from shiftlab.config.datasets import dataset_settings
from shiftlab.data.domain import ImageFiles, Images
from shiftlab.data.label_shift import thinned
from shiftlab.data.splits import hold_out_by_class
from shiftlab.experiment.domains import open_domain
from shiftlab.seeding import generator, some_rows

DOMAINS = {
    "office31": {"A": "amazon", "D": "dslr", "W": "webcam"},
    "pacs": {"A": "art_painting", "C": "cartoon", "P": "photo", "S": "sketch"},
}
# Source and target. Where they are one domain, each is a half of it.
PAIRS = {
    "natural": {"pacs": "PS SA AC CP PP", "office31": "WA AW AD AA"},
    "long_tail": {"pacs": "CS SP PA AC", "office31": "DA AW WD"},
    "partial": {"pacs": "AS SC CA PC CC", "office31": "WA AD DW"},
    "dominant": {"pacs": "CS SA AP PC SS PP", "office31": "DA AW"},
}
DIGITS = 1000  # images of each domain
CHANGES = {
    "inverted": ImageOps.invert,
    "transposed": lambda image: image.transpose(Image.Transpose.TRANSPOSE),
}


class Labeled(NamedTuple):
    images: Images
    row: int
    label: str


class Task(NamedTuple):
    data: str
    source: str
    target: str
    shares: str  # or one of the CHANGES

    @property
    def name(self) -> str:
        return f"{self.data}-{self.source}-to-{self.target}-{self.shares}"


TASKS = [
    Task(data, DOMAINS[data][source], DOMAINS[data][target], shares)
    for shares, by_data in PAIRS.items()
    for data, pairs in by_data.items()
    for source, target in pairs.split()
]
DIGIT_TASKS = [
    *(Task("mnistm", "mnist", "mnist", kind) for kind in (*CHANGES, "natural", "dominant")),
    *(Task("mnistm", "mnistm", "mnist", kind) for kind in ("natural", "long_tail", "partial")),
    *(Task("mnistm", "mnist", "mnistm", kind) for kind in ("natural", "partial")),
    *(Task("mnistm", "mnistm", "mnistm", kind) for kind in ("natural", "long_tail")),
    Task("digits", "mnist", "uci", "natural"),
    Task("digits", "photo", "mnist", "long_tail"),
    Task("digits", "uci", "uci", "partial"),
]


def images_of(task: Task, root: Path | None) -> tuple[list[Labeled], list[Labeled]]:
    """The source's and the target's."""

    def read(name: str) -> list[Labeled]:
        domain = open_domain(dataset_settings(task.data, root), name)
        limit = len(domain.images) if task.data in DOMAINS else DIGITS
        rows = some_rows(len(domain.images), limit * (1 + is_halved), name)
        return [Labeled(domain.images, row, str(domain.labels[row])) for row in rows]

    def labels(images: list[Labeled]) -> np.ndarray:
        return np.array([each.label for each in images])

    def where(mask: np.ndarray, images: list[Labeled]) -> list[Labeled]:
        return [images[row] for row in np.flatnonzero(mask)]

    is_halved = task.source == task.target
    source, target, rng = read(task.source), read(task.target), generator(task.name)
    if is_halved:
        half = hold_out_by_class(labels(source), generator(task.source), parts=2)
        source, target = where(~half, source), where(half, target)
    if task.shares not in ("natural", *CHANGES):
        none_held = np.zeros(len(target), dtype=bool)
        target = where(thinned(labels(target), none_held, task.shares, rng), target)
    return source, [target[row] for row in rng.permutation(len(target))]


def lay_out(task: Task, folder: Path, root: Path | None) -> list[str]:
    """Each image is named by its number. Returns the target's labels, in that order."""
    source, target = images_of(task, root)
    for name, listed in (("labeled", source), ("unlabeled", target)):
        shutil.rmtree(folder / name, ignore_errors=True)
        change = CHANGES.get(task.shares) if name == "unlabeled" else None
        for number, (images, row, label) in enumerate(listed):
            place = folder / name / ("" if name == "unlabeled" else label) / f"{number:05}.png"
            place.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(images, ImageFiles) and not change:
                place.with_suffix(images.paths[row].suffix).symlink_to(images.paths[row])
            else:
                (change or Image.Image.copy)(images.open(row)).save(place)
    return [each.label for each in target]
