"""Finding the images below a folder."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from shiftlab.console import notice

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".png", ".bmp", ".gif", ".tif", ".tiff"),
    *(".webp", ".avif", ".heic", ".heif", ".pbm", ".pgm", ".ppm", ".pnm", ".mpo", ".tga"),
)
# What editors, archivers and file servers leave behind. A dot before a digit is a decimal point.
CLUTTER = re.compile(r"\.(?!\d)|__MACOSX|@eaDir|\$RECYCLE\.BIN|#recycle")
SORTED_AT_ONCE = 4096  # so that a huge folder takes no more memory than a small one


def files_under(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """It follows links, except one that leads back to a folder that it is in."""
    ancestors = *ancestors, folder.resolve()
    for entry in visible_entries(folder):
        path = folder / entry.name
        if not entry.is_dir():
            yield path
        elif _is_output(path):
            notice(f"ignoring {path}, which shiftlab wrote.")
        elif path.resolve() not in ancestors:
            yield from files_under(path, ancestors)


def images_under(folder: Path) -> Iterator[Path]:
    return filter(is_image, files_under(folder))


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_clutter(name: str) -> bool:
    return bool(CLUTTER.match(name))


def subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in visible_entries(folder) if entry.is_dir()]


def visible_entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    if folder.is_dir():
        with os.scandir(folder) as entries:
            visible = (entry for entry in entries if not is_clutter(entry.name))
            while chunk := list(islice(visible, SORTED_AT_ONCE)):
                yield from sorted(chunk, key=lambda entry: entry.name)


def _is_output(folder: Path) -> bool:
    """A run or a search, or a report or an analysis, which has a hidden list of its files."""
    if (folder / "result.json").is_file() and (folder / "history.csv").is_file():
        return True
    lists = (
        ".shiftlab-report",
        ".shiftlab-evaluate-report",
        ".shiftlab-analyze-",
        ".shiftlab-result-of-",
    )
    with os.scandir(folder) as entries:
        return any(entry.name.startswith(lists) for entry in entries)
