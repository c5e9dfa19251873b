"""A user's own domain: a folder of class folders, a folder of unlabeled images, or a CSV."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shiftlab.console import notice
from shiftlab.data.decoding import picture_keys
from shiftlab.data.domain import UNLABELED, Domain, ImageFiles, Pictures
from shiftlab.data.readers.image_table import Listed, read_table
from shiftlab.data.readers.locate import composed
from shiftlab.data.readers.walk import (
    IMAGE_SUFFIXES,
    files_under,
    images_under,
    is_image,
    subfolders,
    visible_entries,
)
from shiftlab.errors import UserError, some

TABLE_SUFFIXES = ".csv", ".tsv", ".txt"


def list_images(path: Path) -> list[Listed]:
    """Each image with its label, or UNLABELED if it has none."""
    _check_exists(path)
    if path.is_dir():
        listed = _list_folder(path)
    elif path.suffix.lower() in TABLE_SUFFIXES:
        listed = list(read_table(path))
    else:
        raise UserError(f"{path} is neither a folder nor a CSV file.")
    if not listed:
        raise no_images(path)
    return listed


def stream_images(path: Path) -> Iterator[Path]:
    """Of a folder, a CSV or one image, without holding them all."""
    _check_exists(path)
    if path.is_dir():
        return images_under(path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return (listed.path for listed in read_table(path))
    return iter([path])


def no_images(path: Path) -> UserError:
    return UserError(f"Found no images in {path}. These count: {' '.join(IMAGE_SUFFIXES)}.")


def labeled_only(listed: list[Listed], path: Path) -> list[Listed]:
    """A logo beside the class folders is clutter. A row without a label is a mistake."""
    loose = [each.path for each in listed if each.label == UNLABELED]
    if len(loose) == len(listed):
        raise UserError(
            f"The images of {path} have no labels. Put each class in a folder of its own, "
            "or list them in a CSV with the columns path and label."
        )
    if loose and not path.is_dir():
        raise UserError(f"{path} gives no label for {some(loose, 5)}. Label or remove these rows.")
    if loose:
        names = some(each.name for each in loose)
        notice(f"ignoring images outside the class folders of {path}: {names}.")
    return [each for each in listed if each.label != UNLABELED]


def as_domain(name: str, listed: list[Listed], skip_unreadable: bool) -> Domain:
    """In the order of the pixels' digests, so that no name, layout or label decides a split."""
    keys = picture_keys(ImageFiles([each.path for each in listed]), skip_unreadable)
    kept = sorted(
        (key, e.label, e.group, e.path) for key, e in zip(keys, listed, strict=True) if key
    )
    if not kept:
        raise UserError(f"None of the {len(listed)} images of {name} can be read.")
    keys, labels, groups, paths = map(list, zip(*kept, strict=True))
    return Domain(
        name,
        Pictures(paths, np.array(keys)),
        np.array(labels),
        skipped=len(listed) - len(kept),
        kin=np.array(groups),
    )


def _list_folder(folder: Path) -> list[Listed]:
    inner = subfolders(folder)
    loose = any(is_image(Path(e.name)) and not e.is_dir() for e in visible_entries(folder))
    if not loose and [each.name.lower() for each in inner] == ["images"]:
        folder = inner[0]
    listed, others = [], Counter[str]()
    for path in files_under(folder):
        if is_image(path):
            top, *rest = path.relative_to(folder).parts
            listed.append(Listed(path, composed(top) if rest else UNLABELED))
        else:
            others[path.suffix.lower() or path.name] += 1
    if others:
        kinds = some(f"{count} {suffix}" for suffix, count in others.most_common())
        notice(f"ignoring files of {folder} that are not images: {kinds}.")
    return listed


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
