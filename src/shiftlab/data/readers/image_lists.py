"""Text files with one `<path> <label>` a line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from shiftlab.data.readers.locate import composed, find, folded
from shiftlab.errors import UserError

# The number is dropped: lists count from 0 or from 1, and order their classes differently.
CLASS_LINE = re.compile(
    r"(?:(?P<above>.*)/)?(?P<folder>[^/]+)/(?P<file>[^/]+\.[A-Za-z]+)(?:\s+\d+)?"
)


def matched_lines(listing: Path, pattern: re.Pattern[str], form: str) -> Iterator[re.Match[str]]:
    """Every line but the blank ones, with Windows' backslashes turned."""
    lines = listing.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, start=1):
        if match := pattern.fullmatch(line.strip().replace("\\", "/")):
            yield match
        elif line.strip():
            raise UserError(
                f"{listing}, line {number}: expected '{form}' in UTF-8, found {line[:200]!r}."
            )


def find_split_lists(
    base: Path, folders: Sequence[str], spellings: Sequence[str]
) -> tuple[Path, Path] | None:
    """A domain's lists of training and of test images."""
    train, test = (
        find(base, [f"{folder}/{name}_{split}.txt" for folder in folders for name in spellings])
        for split in ("train", "test")
    )
    if train and test:
        return train, test
    if lone := train or test:
        other = f"{lone.stem.rpartition('_')[0] or spellings[0]}_{'test' if train else 'train'}.txt"
        raise UserError(
            f"Found {lone} but not {other}. Add it, or remove the other list for a seeded split."
        )
    return None


def listed_images(listing: Path, spellings: Sequence[str]) -> list[tuple[str, str]]:
    """Each image's class folder and file name. The rest of a path is often another machine's."""
    images, parents = [], set()
    for line in matched_lines(listing, CLASS_LINE, "<domain>/<class>/<image> <number>"):
        images.append((line["folder"], composed(line["file"])))
        parents.add(line["above"] or "")
    if not images:
        raise UserError(f"{listing} lists no images. Replace it with a complete copy.")
    # Domains share class and file names, so another domain's list could pass for this one's.
    for parent in sorted(parents):
        names = [name for name in parent.split("/") if name not in ("", ".", "images")]
        if names and folded(names[-1]) not in map(folded, spellings):
            raise UserError(f"{listing} lists images of {parent}, which is not {spellings[0]}.")
    return images
