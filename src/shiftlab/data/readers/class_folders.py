"""Datasets stored as <domain>/<class>/<image>: Office-31, Office-Home, PACS and DomainNet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shiftlab.console import notice
from shiftlab.data.domain import Domain, ImageFiles
from shiftlab.data.readers.image_lists import find_split_lists, listed_images
from shiftlab.data.readers.locate import composed, folded, locate
from shiftlab.data.readers.walk import images_under, is_image, subfolders, visible_entries
from shiftlab.errors import UserError, some


class Found(NamedTuple):
    """Sorts alike in every layout, so that a seed draws the same split from each."""

    label: str
    name: str  # within the class folder
    path: Path


@dataclass(frozen=True, kw_only=True)
class ClassFolders:
    root: str
    folders: list[str]  # where the domains may lie under the root
    class_names: Sequence[str] = ()  # for folders that differ from these in case or separators
    list_folders: Sequence[str] = ()  # where <domain>_{train,test}.txt may lie, beside the domains
    expects_lists: bool = False

    def read(self, domain: str, spellings: Sequence[str]) -> Domain:
        candidates = [f"{folder}/{name}" for folder in self.folders for name in spellings]
        folder = locate(f"the domain {domain}", self.root, candidates)
        published = {folded(name): name for name in self.class_names}
        label_of = cache(lambda name: published.get(folded(name), composed(name)))

        images = sorted(
            Found(label_of(parent.name), composed(path.relative_to(parent).as_posix()), path)
            for parent in _class_folders(folder)
            for path in images_under(parent)
        )
        if not images:
            raise UserError(f"Found no images in class folders under {folder}.")

        held_out = None
        if lists := find_split_lists(folder.parent, self.list_folders, spellings):
            images, held_out = _split_as_listed(images, lists, spellings, label_of, folder)
        elif self.expects_lists:
            notice(
                f"{domain}_train.txt and {domain}_test.txt are not in {folder.parent}, "
                f"so {domain} gets a seeded 80/20 split instead of the official one."
            )
        files = ImageFiles([image.path for image in images])
        labels = np.array([image.label for image in images])
        return Domain(domain, files, labels, held_out, folder=folder)


def _split_as_listed(
    images: list[Found],
    lists: tuple[Path, Path],
    spellings: Sequence[str],
    label_of: Callable[[str], str],
    folder: Path,
) -> tuple[list[Found], np.ndarray]:
    """The listed images, and a mask of those in the test list."""
    present = {image[:2] for image in images}
    train, test = (
        {(label_of(name), file) for name, file in listed_images(listing, spellings)}
        for listing in lists
    )
    for listing, listed in zip(lists, (train, test), strict=True):
        if missing := sorted(listed - present):
            raise UserError(
                f"{folder} lacks {len(missing):,} of the images in {listing}: "
                f"{some(map('/'.join, missing), limit=5)}. "
                "Restore them, or remove both lists for a seeded split of what is there."
            )
    if shared := sorted(train & test):
        raise UserError(
            f"{lists[0]} and {lists[1].name} both list {some(map('/'.join, shared), limit=5)}. "
            "An image cannot both train and test, so remove it from one."
        )
    kept = [image for image in images if image[:2] in train or image[:2] in test]
    if unlisted := len(images) - len(kept):
        notice(f"ignoring {unlisted:,} images of {folder} that neither of its lists names.")
    return kept, np.array([image[:2] in test for image in kept])


def _class_folders(domain: Path) -> list[Path]:
    parents = [domain]
    if subfolders(domain / "images"):
        parents = [domain / "images"]
    elif {path.name for path in subfolders(domain)} == {"train", "val"}:
        # Dassl's own split, which neither paper uses. Without folders inside, these are classes.
        parents = subfolders(domain) if subfolders(domain / "train") else parents
    for parent in parents:
        files = (Path(entry.name) for entry in visible_entries(parent) if not entry.is_dir())
        if loose := sorted(filter(is_image, files)):
            notice(f"ignoring images outside the class folders of {parent}: {some(loose)}.")
    return [folder for parent in parents for folder in subfolders(parent)]
