"""A user's own domain: a folder of class folders, a folder of unlabeled images, or a table."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from shiftlab.console import notice
from shiftlab.data.decoding import picture_keys
from shiftlab.data.domain import UNLABELED, Domain, ImageFiles, Pictures
from shiftlab.data.readers.image_table import TEST, Listed, labels_file, read_table
from shiftlab.data.readers.locate import composed
from shiftlab.data.readers.sheets import TABLE_SUFFIXES
from shiftlab.data.readers.walk import (
    IMAGE_SUFFIXES,
    files_under,
    images_under,
    is_clutter,
    is_image,
)
from shiftlab.errors import UserError, some


def list_images(path: Path) -> list[Listed]:
    """Each image with its label, or UNLABELED if it has none."""
    _check_exists(path)
    if path.is_dir():
        listed = _list_by(table) if (table := labels_file(path)) else _list_folder(path)
    elif path.suffix.lower() in TABLE_SUFFIXES:
        listed = read_table(path)
    else:
        raise UserError(f"{path} is no folder, CSV or .xlsx file. Save a table as one of these.")
    if not listed:
        why = (
            f"These count: {' '.join(IMAGE_SUFFIXES)}" if path.is_dir() else "It has only a header"
        )
        raise UserError(f"Found no images in {path}. {why}.")
    return listed


def stream_images(path: Path) -> Iterator[Path]:
    """Of a table, one image, or a folder, whose images it never holds all at once."""
    _check_exists(path)
    if path.is_dir():
        return _images_counting_others(path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return (listed.path for listed in read_table(path))
    return iter([path])


def labeled_only(listed: list[Listed], path: Path) -> list[Listed]:
    """A logo beside the class folders is clutter. A row without a label is a mistake."""
    loose = [each.path for each in listed if each.label == UNLABELED]
    if len(loose) == len(listed):
        raise UserError(
            f"The images of {path} have no labels. Put each class in a folder of its own, "
            "or list them in a CSV with the columns path and label."
        )
    if loose and (table := labels_file(path) if path.is_dir() else path):
        raise UserError(f"{table} gives no label for {some(loose, 5)}. Label or remove these rows.")
    if loose:
        names = some(each.name for each in loose)
        notice(f"ignoring images outside the class folders of {path}: {names}.")
    return [each for each in listed if each.label != UNLABELED]


def as_domain(name: str, listed: list[Listed], files: ImageFiles, skip_unreadable: bool) -> Domain:
    """In the order of the pixels' digests, so that no name, layout or label decides a split."""
    keys = picture_keys(files, skip_unreadable)
    kept = sorted(
        (key, e.label, e.group, e.path, e.use) for key, e in zip(keys, listed, strict=True) if key
    )
    if not kept:
        raise UserError(f"None of the {len(listed)} images of {name} can be read.")
    if twice := [(a[3], b[3]) for a, b in pairwise(kept) if a[0] == b[0] and a[1] != b[1]]:
        notice(
            f"images of {name} that are in two classes at once: {len(twice)}. "
            f"For one, {twice[0][0]} is {twice[0][1]}."
        )
    keys, labels, groups, paths, uses = map(list, zip(*kept, strict=True))
    return Domain(
        name,
        Pictures(paths, np.array(keys), files.reading),
        np.array(labels),
        held_out=np.array(uses) == TEST,
        skipped=len(listed) - len(kept),
        kin=np.array(groups),
    )


def _list_by(table: Path) -> list[Listed]:
    listed = read_table(table)
    if unlisted := sorted(set(images_under(table.parent)) - {each.path for each in listed}):
        notice(f"ignoring images that {table} does not list: {some(unlisted, 3)}.")
    return listed


def _name_hidden_classes(folder: Path) -> None:
    hidden = [each for each in sorted(folder.iterdir()) if is_clutter(each.name)]
    if names := [each.name for each in hidden if any(map(is_image, each.glob("*")))]:
        notice(f"ignoring hidden folders of {folder}, although they hold images: {some(names)}.")


def _list_folder(folder: Path) -> list[Listed]:
    places = [path.relative_to(folder).parts for path in _images_counting_others(folder)]
    is_wrapped = all(len(parts) > 1 and parts[0].lower() == "images" for parts in places)
    _name_hidden_classes(folder / places[0][0] if places and is_wrapped else folder)
    return [
        Listed(
            folder.joinpath(*parts),
            composed(parts[is_wrapped]) if len(parts) > 1 + is_wrapped else UNLABELED,
        )
        for parts in places
    ]


def _images_counting_others(folder: Path) -> Iterator[Path]:
    others = Counter[str]()
    for path in files_under(folder):
        if is_image(path):
            yield path
        else:
            others[path.suffix.lower() or "without a suffix"] += 1
    if others:
        kinds = some(f"{count} {suffix}" for suffix, count in others.most_common())
        notice(f"ignoring files of {folder} that are not named as images: {kinds}.")


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
