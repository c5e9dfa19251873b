"""Datasets stored as <domain>/<class>/<image>, such as Office-31 and PACS."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shiftlab.console import notice
from shiftlab.data.domain import Domain, ImageFiles
from shiftlab.data.readers.locate import locate
from shiftlab.errors import UserError, some

IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
)


@dataclass(frozen=True, kw_only=True)
class ClassFolders:
    root: str
    folders: list[str]  # where the domains may lie under the root

    def read(self, domain: str, spellings: Sequence[str]) -> Domain:
        candidates = [f"{folder}/{name}" for folder in self.folders for name in spellings]
        folder = locate(f"the domain {domain}", self.root, candidates)
        if any(entry.is_dir() for entry in _entries(folder / "images")):
            folder /= "images"

        paths, labels, loose = [], [], []
        for path in _images_under(folder):
            if path.parent == folder:
                loose.append(path.name)
            else:
                paths.append(path)
                labels.append(_normal(path.parts[len(folder.parts)]))
        if not paths:
            raise UserError(f"Found no images in class folders under {folder}.")
        if loose:
            notice(f"ignoring images outside the class folders of {folder}: {some(loose)}.")
        return Domain(domain, ImageFiles(paths), np.array(labels))


def _images_under(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_dir():
            yield from _images_under(folder / entry.name)
        elif entry.name.lower().endswith(IMAGE_SUFFIXES):
            yield folder / entry.name


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """In the same order on every system, without what editors and archivers leave behind."""
    if not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        kept = [e for e in entries if not e.name.startswith((".", "__MACOSX", "@eaDir"))]
    return sorted(kept, key=lambda entry: _normal(entry.name))


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents decomposed
