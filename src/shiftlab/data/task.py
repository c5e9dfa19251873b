"""A transfer task: which images train, validate and test, under either protocol.

The target's labels are parted from its images here. A Task, which is all that training sees,
holds none.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftlab.console import notice
from shiftlab.data.domain import Domain, Images
from shiftlab.data.splits import hold_out_by_class
from shiftlab.errors import UserError, some
from shiftlab.fingerprint.content import digest
from shiftlab.seeding import generator


@dataclass(frozen=True)
class Part:
    """Some rows of one domain."""

    domain: str
    images: Images
    rows: np.ndarray
    labels: np.ndarray | None = None  # class indices, one per row; source parts only

    @property
    def digest(self) -> str:
        return digest(self.images.digest, self.rows, self.labels)


@dataclass(frozen=True)
class Task:
    classes: tuple[str, ...]
    src_train: tuple[Part, ...]
    src_val: tuple[Part, ...]
    target_train: tuple[Part, ...] = ()
    test: tuple[Part, ...] = ()

    def without_target(self) -> "Task":
        return replace(self, target_train=(), test=())

    @property
    def digest(self) -> str:
        splits = self.src_train, self.src_val, self.target_train, self.test
        return digest(self.classes, [[part.digest for part in parts] for parts in splits])


@dataclass(frozen=True)
class TargetLabels:
    """For the oracle and the final test alone."""

    train: np.ndarray
    test: np.ndarray


def build_task(
    sources: Sequence[Domain], target: Domain, *, split_seed: int, test_whole_target: bool
) -> tuple[Task, TargetLabels]:
    classes = _class_table(sources, target)

    def part(domain: Domain, rows: np.ndarray) -> Part:
        return Part(domain.name, domain.images, rows, np.searchsorted(classes, domain.labels[rows]))

    def split(domain: Domain) -> tuple[Part, Part]:
        held_out = domain.held_out
        if held_out is None:  # By name, so that a domain splits alike as source and as target.
            held_out = hold_out_by_class(domain.labels, generator(split_seed, "split", domain.name))
        if held_out.all() or not held_out.any():
            raise UserError(f"{domain.name} has too few images to both train and validate on.")
        return part(domain, np.flatnonzero(~held_out)), part(domain, np.flatnonzero(held_out))

    src_train, src_val = zip(*map(split, sources), strict=True)
    train, test = split(target)
    if test_whole_target:
        test = part(target, np.arange(len(target.images)))
    assert train.labels is not None
    assert test.labels is not None
    unlabeled_train, unlabeled_test = replace(train, labels=None), replace(test, labels=None)
    task = Task(tuple(classes.tolist()), src_train, src_val, (unlabeled_train,), (unlabeled_test,))
    return task, TargetLabels(train.labels, test.labels)


def _class_table(sources: Sequence[Domain], target: Domain) -> np.ndarray:
    """The sources' class names, sorted. The target has no say in it."""
    classes = np.unique(np.concatenate([source.labels for source in sources]))
    names = " and ".join(source.name for source in sources)
    if len(classes) < 2:
        raise UserError(
            f"Found only the class '{some(classes)}' in {names}; at least two are needed."
        )
    if len(unknown := np.setdiff1d(target.labels, classes)):
        raise UserError(
            f"{target.name} has classes that are not in {names}: {some(unknown)}. "
            "Classes match by name, so rename or remove them."
        )
    for domain in (*sources, target):
        if len(missing := np.setdiff1d(classes, domain.labels)):
            notice(f"{domain.name} has no images of: {some(missing)}.")
    return classes
