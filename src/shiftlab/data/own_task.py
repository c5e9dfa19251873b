"""A task on a user's own images, which are split by what they show and never by name."""

from collections.abc import Callable, Sequence

import numpy as np

from shiftlab.console import notice
from shiftlab.data.copies import joined, pictures_of
from shiftlab.data.domain import UNLABELED, Domain, Images, Pictures
from shiftlab.data.splits import hold_out_units
from shiftlab.data.task import UNKNOWN, Part, TargetLabels, Task, class_table
from shiftlab.errors import UserError, some
from shiftlab.seeding import generator


def build_own_task(
    sources: Sequence[Domain],
    target: Domain,
    few: Domain | None,
    *,
    trains_on_few: bool,
    split_seed: int,
    test_on_all: bool,
    taught: Callable[[Images], np.ndarray] | None,
) -> tuple[Task, TargetLabels]:
    """The `few` labeled target images are the last part of target_train, but for their test rows.

    `taught` gives a mask of the images that a teacher learned from.
    """
    classes = class_table(sources, [target] * is_labeled(target), few)

    def labels(domain: Domain, rows: np.ndarray) -> np.ndarray:
        names = domain.labels[rows]
        return np.where(names == UNLABELED, UNKNOWN, np.searchsorted(classes, names))

    def source_parts(masks: Sequence[np.ndarray]) -> tuple[Part, ...]:
        pairs = zip(sources, map(np.flatnonzero, masks), strict=True)
        return tuple(Part(d.name, d.images, at, labels(d, at)) for d, at in pairs if len(at))

    def taught_of(domain: Domain, rows: np.ndarray) -> np.ndarray:
        known = taught(domain.images) & rows if taught and rows.any() else np.zeros_like(rows)
        if count := known.sum():
            notice(f"images of {domain.name} that the teacher learned from never test: {count}.")
        return known

    validates = _source_masks(sources, split_seed)
    src_train = source_parts([~mask for mask in validates])
    in_source, among_few = _overlap(sources, target, few)
    seen = in_source | among_few
    seen |= taught_of(target, ~seen & is_labeled(target))
    train, test = _target_rows(target, split_seed, test_on_all, seen)
    trained, tested, given = [(target, train)], [(target, test)], np.empty(0, int)
    if few:
        trains, tests = _few_rows(few, sources) if trains_on_few else _all_train(few)
        tests &= ~taught_of(few, tests)
        is_listed = _copies_in(target, few, trains | tests)
        trained = [(target, train[~is_listed[train]]), (few, np.flatnonzero(trains))]
        tested.append((few, np.flatnonzero(tests)))
        given = labels(*trained[-1]) if trains_on_few else given
        if not any(len(rows) for _, rows in trained):
            raise UserError(f"{few.name} keeps every target image for the test, so none can train.")
    task = Task(
        classes=tuple(classes.tolist()),
        src_train=src_train,
        src_val=source_parts(validates) or src_train,
        target_train=tuple(Part(d.name, d.images, rows) for d, rows in trained if len(rows)),
        test=tuple(Part(d.name, d.images, rows) for d, rows in tested if len(rows)),
    )
    of_train, of_test = (
        np.concatenate([labels(*each) for each in own]) for own in (trained, tested)
    )
    return task, TargetLabels(of_train, of_test, given=given, in_source=bool(in_source.any()))


def is_labeled(domain: Domain) -> bool:
    return bool((domain.labels != UNLABELED).all())


def keys_of(domain: Domain) -> np.ndarray:
    assert isinstance(domain.images, Pictures)
    return domain.images.keys


def kin_of(domain: Domain) -> np.ndarray:
    assert domain.kin is not None
    return domain.kin


def _source_masks(sources: Sequence[Domain], seed: int) -> list[np.ndarray]:
    """Of the rows that validate. The sources split as one, since a group may span them."""
    labels = np.concatenate([source.labels for source in sources])
    held_out = hold_out_units(_units(sources), labels, generator(seed, "source split"))
    if not held_out.any():
        notice("the source is too small to hold images out, so it validates on those it trains on.")
    elif len(lacking := np.setdiff1d(labels, labels[held_out])):
        notice(f"these classes have too few images or groups to validate on: {some(lacking)}.")
    return np.split(held_out, np.cumsum([len(source.images) for source in sources])[:-1])


def _target_rows(
    target: Domain, seed: int, test_on_all: bool, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Those that train and those that test. Without labels there is no test."""
    rows = np.arange(len(target.images))
    if not is_labeled(target):
        return rows, rows[:0]
    units = _units([target])
    held_out = hold_out_units(units, np.zeros_like(rows), generator(seed, "target split"))
    is_fresh = ~np.isin(units, units[seen])
    if not is_fresh.any():
        raise UserError(
            f"Every image of {target.name} is in the source, among the few labeled ones or in "
            "one of their groups, or known to a teacher, so none is left to test on. For no test, "
            "set data.target_labeled=false."
        )
    test = rows[is_fresh & (held_out | test_on_all)]
    if not len(test):
        notice(f"{target.name} has too few images or groups to hold a test out.")
    return rows[~held_out], test


def _all_train(few: Domain) -> tuple[np.ndarray, np.ndarray]:
    trains = np.ones(len(few.images), bool)
    return trains, ~trains


def _few_rows(few: Domain, sources: Sequence[Domain]) -> tuple[np.ndarray, np.ndarray]:
    """Masks of those that train and those that test. A row that is there twice counts once."""
    assert few.held_out is not None
    first, rows = _first_alike(keys_of(few)), np.arange(len(few.images))
    for row in rows[few.labels != few.labels[first]]:
        raise UserError(
            f"{few.name} calls {few.images.describe(row)} both {few.labels[first[row]]} and "
            f"{few.labels[row]}. Keep one of the two."
        )
    trains = np.isin(rows, first[~few.held_out])
    tests = (first == rows) & ~trains
    pictures, *of_sources = pictures_of([each.images for each in (few, *sources)])
    kin = kin_of(few)
    is_seen = np.isin(pictures, np.concatenate([pictures[trains], *of_sources]))
    is_seen |= np.isin(kin, kin[trains]) & (kin != "")
    if count := (tests & is_seen).sum():
        notice(
            f"test rows of {few.name} that are left out, as a copy or their group trains: {count}."
        )
    return trains, tests & ~is_seen


def _copies_in(target: Domain, few: Domain, rows: np.ndarray) -> np.ndarray:
    """A mask of the target's images that these rows show."""
    ours, theirs = pictures_of([target.images, few.images])
    return np.isin(ours, theirs[rows])


def _units(domains: Sequence[Domain]) -> np.ndarray:
    """A number per row, shared by copies of an image and by the images of a group."""
    pictures = np.concatenate(pictures_of([domain.images for domain in domains]))
    kin, rows = np.concatenate([kin_of(domain) for domain in domains]), np.arange(len(pictures))
    originals = _first_alike(pictures)
    if len(copies := np.flatnonzero(originals != rows)):
        names = [
            domain.images.describe(at) for domain in domains for at in range(len(domain.images))
        ]
        notice(
            f"images of {' and '.join(domain.name for domain in domains)} that are copies of "
            f"others, and stay in their split: {len(copies)}. For one, {names[copies[0]]} is "
            f"{names[originals[copies[0]]]}."
        )
    links = np.concatenate([originals, np.where(kin == "", rows, _first_alike(kin))])
    return joined(len(rows), np.c_[np.tile(rows, 2), links])


def _first_alike(values: np.ndarray) -> np.ndarray:
    _, firsts, kind = np.unique(values, return_index=True, return_inverse=True)
    return firsts[kind]


def _overlap(
    sources: Sequence[Domain], target: Domain, few: Domain | None
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the target's images: those that a source has, and those of `few` or its groups."""
    pictures, *others = pictures_of([each.images for each in (target, *sources)])
    for source, its_own in zip(sources, others, strict=True):
        shared, ours, theirs = np.intersect1d(pictures, its_own, return_indices=True)
        if len(shared):
            example = f"{target.images.describe(ours[0])} is {source.images.describe(theirs[0])}"
            notice(
                f"images that are in both {source.name} and {target.name}, and so never test: "
                f"{np.isin(pictures, shared).sum()}. For one, {example}."
            )
        groups = sorted(set(kin_of(source)) & set(kin_of(target)) - {""})
        if groups and is_labeled(target):
            notice(
                f"{source.name} and {target.name} both have the groups {some(groups)}. "
                "If they are the same subjects, the test flatters the model."
            )
    in_source = np.isin(pictures, np.concatenate(others))
    if not few:
        return in_source, np.zeros_like(in_source)
    is_kin = np.isin(kin_of(target), kin_of(few)) & (kin_of(target) != "")
    return in_source, is_kin | _copies_in(target, few, np.arange(len(few.images)))
