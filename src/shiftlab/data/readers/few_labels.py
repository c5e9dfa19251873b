"""data.labels: a table that a person has filled in, wholly or in part, or class folders."""

from collections.abc import Collection
from pathlib import Path

from shiftlab.console import notice
from shiftlab.data.domain import UNLABELED
from shiftlab.data.readers.image_table import TEST, Listed
from shiftlab.data.readers.own import labeled_only
from shiftlab.errors import UserError, unknown_name

USES = "", "train", TEST
MOST = 5000


def filled_in(listed: list[Listed], path: Path) -> list[Listed]:
    if path.is_dir():
        return labeled_only(listed, path)
    if not (filled := [each for each in listed if each.label != UNLABELED]):
        raise UserError(
            f"{path} has no labels yet. Fill in its column label. If you used the page, give the "
            "file that it saved, which is among your browser's downloads."
        )
    if skipped := sum(each.use == TEST and each.label == UNLABELED for each in listed):
        notice(
            f"test rows of {path} without a label: {skipped}. Skipping hard ones flatters a model."
        )
    return filled


def without_test_rows(listed: list[Listed], path: Path) -> list[Listed]:
    """For a source or data.val, as `evaluate` takes such rows to be unseen."""
    if not (kept := [each for each in listed if each.use != TEST]):
        raise UserError(f"Every row of {path} has use=test, so none may train or select.")
    if len(kept) < len(listed):
        notice(f"leaving out the rows of {path} that have use=test: {len(listed) - len(kept)}.")
    return kept


def as_typed(classes: Collection[str], listed: list[Listed]) -> list[Listed]:
    """A spreadsheet turns the class 007 into 7."""
    padded = [name for name in classes if name.isdecimal() and name.startswith("0")]
    bare = [str(int(name)) for name in padded]
    meant = {
        n: name for n, name in zip(bare, padded, strict=True) if [*bare, *classes].count(n) == 1
    }
    return [each._replace(label=meant.get(each.label, each.label)) for each in listed]


def check_labels(classes: Collection[str], listed: list[Listed], path: Path) -> None:
    if len(listed) > MOST:
        raise UserError(
            f"{path} has {len(listed):,} labels, and data.labels takes up to {MOST:,}. "
            "So many train best as one more path in data.source."
        )
    if odd := next((each.use for each in listed if each.use not in USES), None):
        raise UserError(f"{path} has '{odd}' in its column use. Write test, or leave it empty.")
    if wrong := next((each for each in listed if each.label not in classes), None):
        raise UserError(
            f"{path}, for {wrong.path.name}: {unknown_name('class', wrong.label, classes)} "
            "For an image of none of them, leave the label empty."
        )
