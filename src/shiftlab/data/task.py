"""A transfer task: which images train, validate and test, under either protocol.

The target's labels are parted from its images here. A Task, which is all that training sees,
holds none.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from shiftlab.console import notice
from shiftlab.data.domain import UNLABELED, Domain, Images
from shiftlab.data.label_shift import thinned
from shiftlab.data.splits import hold_out_by_class
from shiftlab.errors import UserError, some
from shiftlab.fingerprint.content import digest
from shiftlab.seeding import generator

SPLITS = "src_train", "src_val", "target_train", "test"
SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "crossval", "test", "testing"}
UNKNOWN = -1  # the label of a target image that has none


class UnknownClassError(UserError):
    """A label of the target that no source has."""

    def __init__(self, message: str, domain: str = "") -> None:
        super().__init__(message)
        self.domain = domain


@dataclass(frozen=True)
class Part:
    """Some rows of one domain."""

    domain: str
    images: Images
    rows: np.ndarray
    labels: np.ndarray | None = None  # class indices, one per row; source parts only
    groups: np.ndarray | None = None  # likewise indices of Task.groups, if it has any
    cached: bool = True  # whether its decoded images are kept on disk

    def subset(self, chosen: np.ndarray) -> "Part":
        labels, groups = (None if v is None else v[chosen] for v in (self.labels, self.groups))
        return replace(self, rows=self.rows[chosen], labels=labels, groups=groups)

    @property
    def digest(self) -> str:
        return digest(self.images.digest, self.rows, self.labels, self.groups)


def count_rows(parts: Sequence[Part]) -> int:
    return sum(len(part.rows) for part in parts)


def domains_of(parts: Sequence[Part]) -> np.ndarray:
    """For the parts laid end to end, the part that each row comes from."""
    return np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])


def labels_of(parts: Sequence[Part]) -> np.ndarray | None:
    labels = [part.labels for part in parts if part.labels is not None]
    return np.concatenate(labels) if labels else None


def groups_of(parts: Sequence[Part]) -> np.ndarray:
    """Without a spurious attribute, each domain is a group."""
    groups = [part.groups for part in parts if part.groups is not None]
    return np.concatenate(groups) if groups else domains_of(parts)


@dataclass(frozen=True)
class Task:
    classes: tuple[str, ...]
    src_train: tuple[Part, ...]
    src_val: tuple[Part, ...]
    target_train: tuple[Part, ...] = ()
    test: tuple[Part, ...] = ()
    groups: tuple[str, ...] = ()  # <class>/<attribute>, for data with a spurious attribute

    @property
    def holds_source_out(self) -> bool:
        """A source that is too small validates on the images that it trains on."""
        return bool(self.src_val) and self.src_val[0].digest != self.src_train[0].digest

    def without_target(self) -> "Task":
        return replace(self, target_train=(), test=())

    def uncached(self) -> "Task":
        def parts(split: str) -> Any:
            return tuple(replace(part, cached=False) for part in getattr(self, split))

        return replace(self, **{split: parts(split) for split in SPLITS})

    @property
    def digest(self) -> str:
        splits = (getattr(self, split) for split in SPLITS)
        return digest(
            self.classes, self.groups, [[part.digest for part in parts] for parts in splits]
        )


@dataclass(frozen=True)
class TargetLabels:
    """For the oracle and the final test alone, but for those that the user gave to be used."""

    train: np.ndarray
    test: np.ndarray
    test_groups: np.ndarray | None = None  # by name, as the sources may lack one
    given: np.ndarray = field(default_factory=partial(np.empty, 0, int))  # of train's last rows
    in_source: bool = False  # whether a source holds target images

    @property
    def are_known(self) -> bool:
        return len(self.test) > 0 and bool((self.train != UNKNOWN).all())

    @property
    def digest(self) -> str:
        return digest(self.train, self.test, self.test_groups)


@dataclass(frozen=True)
class Splitting:
    """The target's "rest" is its held-out fifth.

    Official splits, where a domain has them, take the place of drawn fifths.
    """

    validate_on_source: Literal["fifth", "tenth", "nothing"] = "fifth"
    train_on_target: Literal["most", "all"] = "most"
    test_on_target: Literal["rest", "all"] = "rest"
    only_official_training_rows: bool = False  # what "all" of a source means


def build_task(
    sources: Sequence[Domain],
    target: Domain,
    *,
    split_seed: int,
    splitting: Splitting,
    label_shift: str | None = None,
) -> tuple[Task, TargetLabels]:
    is_tested = bool((target.labels != UNLABELED).any()) or bool(label_shift)
    _require_labels([*sources, target] if is_tested else sources)
    classes = class_table(sources, [target] if is_tested else [])

    def labels(domain: Domain, rows: np.ndarray) -> np.ndarray:
        names = domain.labels[rows]
        return np.where(names == UNLABELED, UNKNOWN, np.searchsorted(classes, names))

    named = {d.name: _group_names(d) for d in sources if d.attributes is not None}
    group_table = np.unique(np.concatenate([*named.values(), np.array([], str)]))

    def groups(domain: Domain, rows: np.ndarray) -> np.ndarray | None:
        return np.searchsorted(group_table, named[domain.name][rows]) if named else None

    def parts(rows_by_source: Sequence[np.ndarray]) -> tuple[Part, ...]:
        pairs = zip(sources, rows_by_source, strict=True)
        return tuple(
            Part(d.name, d.images, rows, labels(d, rows), groups(d, rows))
            for d, rows in pairs
            if len(rows)
        )

    src_train, src_val = zip(
        *(_source_rows(d, split_seed, splitting) for d in sources), strict=True
    )
    train = test = np.arange(len(target.images))
    if is_tested and splitting.train_on_target == "most":
        train = _fifths(target, split_seed)[0]
    if not is_tested:
        test = test[:0]
    elif splitting.test_on_target == "rest":
        test = _fifths(target, split_seed)[1]
    if label_shift:
        train, test = _shifted(target, label_shift, split_seed, train, test)
    task = Task(
        classes=tuple(classes.tolist()),
        src_train=parts(src_train),
        src_val=parts(src_val),
        target_train=(Part(target.name, target.images, train),),
        test=(Part(target.name, target.images, test),) if is_tested else (),
        groups=tuple(group_table.tolist()),
    )
    test_groups = None if target.attributes is None else _group_names(target)[test]
    return task, TargetLabels(labels(target, train), labels(target, test), test_groups)


def _require_labels(domains: Sequence[Domain]) -> None:
    for domain in domains:
        if lacking := int((domain.labels == UNLABELED).sum()):
            raise UserError(
                f"{lacking} of the {len(domain.labels)} images of {domain.name} have no label. "
                "Only the target may lack them, for all its images, and without data.label_shift."
            )


def _shifted(target: Domain, shift: str, seed: int, *splits: np.ndarray) -> list[np.ndarray]:
    """No image changes its split, so a model of the whole target has seen no test image."""
    rng = generator(seed, "label shift", target.name)
    stays = thinned(target.labels, held_out_mask(target, seed), shift, rng)
    if not all(stays[rows].any() for rows in splits):
        raise UserError(
            f"data.label_shift={shift} leaves too few images of {target.name} to both train and "
            "test on. Choose another shift, target or data.split_seed."
        )
    return [rows[stays[rows]] for rows in splits]


def _group_names(domain: Domain) -> np.ndarray:
    return domain.labels + "/" + domain.attributes


def _source_rows(domain: Domain, seed: int, splitting: Splitting) -> tuple[np.ndarray, np.ndarray]:
    if splitting.validate_on_source == "fifth":
        return _fifths(domain, seed)
    rows = np.arange(len(domain.images))
    if splitting.only_official_training_rows:
        rows = _fifths(domain, seed)[0]
    if splitting.validate_on_source == "nothing":
        return rows, rows[:0]
    rng = generator(seed, "split", domain.name)
    return _divide(domain, rows, hold_out_by_class(domain.labels[rows], rng, 10))


def _fifths(domain: Domain, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return _divide(domain, np.arange(len(domain.labels)), held_out_mask(domain, seed))


def held_out_mask(domain: Domain, seed: int) -> np.ndarray:
    if domain.held_out is not None:
        return domain.held_out
    # By name, so that a domain splits alike as source and as target.
    return hold_out_by_class(domain.labels, generator(seed, "split", domain.name))


def _divide(
    domain: Domain, rows: np.ndarray, held_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if held_out.all() or not held_out.any():
        raise UserError(f"{domain.name} has too few images to both train and validate on.")
    return rows[~held_out], rows[held_out]


def class_table(
    sources: Sequence[Domain], targets: Sequence[Domain], few: Domain | None = None
) -> np.ndarray:
    """The sources' class names, sorted. The target has no say in it. A `few` may lack some."""
    classes = np.unique(np.concatenate([source.labels for source in sources]))
    names = " and ".join(source.name for source in sources)
    if len(classes) < 2:
        raise UserError(
            f"Found only the class '{some(classes)}' in {names}; at least two are needed."
        )
    if set(np.char.lower(classes)) <= SPLIT_NAMES:
        raise UserError(
            f"The folders {some(classes)} in {names} are splits, not classes. "
            "Merge them, so that the class folders lie directly in the domain's folder."
        )
    for target in (*targets, *filter(None, [few])):
        if len(unknown := np.setdiff1d(target.labels, classes)):
            raise UnknownClassError(
                f"{target.name} has classes that are not in {names}: {some(unknown)}. "
                "Classes match by name, so rename or remove them.",
                target.name,
            )
    for domain in (*sources, *targets):
        if len(missing := np.setdiff1d(classes, domain.labels)):
            notice(f"{domain.name} has no images of: {some(missing)}.")
    return classes
