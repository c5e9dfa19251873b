"""CelebA's table of attributes, and OoD-Bench's lists, which are parts of it."""

import re
from collections.abc import Iterator
from pathlib import Path

from shiftlab.errors import UserError

Group = tuple[str, str]  # a class and an attribute
Faces = dict[str, Group]  # by file name

WIDTH = 40  # attributes per image
# Counted from the right, since a data frame may have been saved with its index.
BLOND, MALE = 9 - WIDTH, 20 - WIDTH
HEADINGS = ("blond_hair", "male"), ("9", "20"), ("9.0", "20.0")  # CelebA's, or OoD-Bench's
TRUTH = {"1": True, "1.0": True, "0": False, "0.0": False, "-1": False, "-1.0": False}
GROUPS = {
    (True, False): ("blond", "female"),
    (True, True): ("blond", "male"),
    (False, False): ("other", "female"),
    (False, True): ("other", "male"),
}
FILE_NAME = re.compile(r"[0-9]+\.[A-Za-z]+")
SEPARATORS = str.maketrans(',;"', "   ")  # No value holds one, so all dialects read alike.


def read_table(path: Path) -> Faces:
    """A line of headings, then a file name and its attributes on each line."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    split = (line.translate(SEPARATORS).split() for line in lines)
    rows = ((number, cells) for number, cells in enumerate(split, start=1) if cells)
    _skip_headings(path, rows)
    faces: Faces = {}
    for number, cells in rows:
        name = cells[-WIDTH - 1] if len(cells) in (WIDTH + 1, WIDTH + 2) else ""
        if not (FILE_NAME.fullmatch(name) and cells[BLOND] in TRUTH and cells[MALE] in TRUTH):
            raise UserError(
                f"{path}, line {number}: expected a name such as 000001.jpg and {WIDTH} attributes "
                f"that are 1, 0 or -1, found {len(cells)} values: {lines[number - 1][:200]!r}."
            )
        if name in faces:
            raise UserError(f"{path}, line {number}: {name} is listed twice. Remove one line.")
        faces[name] = GROUPS[TRUTH[cells[BLOND]], TRUTH[cells[MALE]]]
    if not faces:
        raise UserError(f"{path} lists no images. Replace it with a complete copy.")
    return faces


def _skip_headings(path: Path, rows: Iterator[tuple[int, list[str]]]) -> None:
    """Also a count or a title above them. They must show that no column has moved."""
    headings = next((cells for _, cells in rows if len(cells) >= WIDTH), None)
    if not headings or (headings[BLOND].casefold(), headings[MALE].casefold()) not in HEADINGS:
        raise UserError(
            f"{path} lacks a line of {WIDTH} headings above its images: CelebA's attributes "
            "(Blond_Hair 10th, Male 21st) or OoD-Bench's numbers 0 to 39. "
            "Restore the original columns, and save it as UTF-8."
        )
