"""The rows of a CSV or a workbook, as text, from the row that names the columns."""

import csv
import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from shiftlab.console import notice
from shiftlab.errors import UserError, some
from shiftlab.text_files import decode

WORKBOOK_SUFFIXES = ".xlsx", ".xlsm"
TABLE_SUFFIXES = ".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES
SEPARATORS = "\t,;|"  # The first wins a tie, so that a lone column keeps its commas.
HEADER_WITHIN = 50  # rows

Row = list[str]
Fit = Callable[[Row], int]  # how much a row looks like the header; 0 for not at all


def read_rows(file: Path, fit: Fit) -> Iterator[Row]:
    """The first is the header, or the file's first row if none fits. Empty rows are left out."""
    rows = every_row(file, fit)
    if top := list(islice(rows, HEADER_WITHIN)):
        yield from top[top.index(max(top, key=fit)) :]
    yield from rows


def every_row(file: Path, fit: Fit) -> Iterator[Row]:
    """With any titles above the header."""
    is_workbook = file.suffix.lower() in WORKBOOK_SUFFIXES
    try:
        yield from _workbook_rows(file, fit) if is_workbook else _csv_rows(file, fit)
    except csv.Error as error:
        raise UserError(
            f"Cannot read {file} as a CSV ({error}). A quote must be closed at the end of its cell."
        ) from error


def _csv_rows(file: Path, fit: Fit) -> Iterator[Row]:
    text, is_unicode = decode(file)
    if not is_unicode:
        notice(f"reading {file} as Western European text. For other letters, save it as CSV UTF-8.")
    lines = io.StringIO(text, newline=None)

    def rows(separator: str, strict: bool = False) -> Iterator[Row]:
        lines.seek(0)
        return _filled(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))

    return rows(max(SEPARATORS, key=lambda each: _best_fit(rows(each), fit)), strict=True)


def _workbook_rows(file: Path, fit: Fit) -> Iterator[Row]:
    import openpyxl  # A CSV should not wait for it.

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that it would not save again
            book = openpyxl.load_workbook(file, data_only=True)
    except Exception as error:  # whatever its zip and XML parsers raise
        raise UserError(
            f"Cannot read {file} as a workbook ({error}). Save it as .xlsx, without a password."
        ) from error
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    fits = [_best_fit(_sheet_rows(sheet), fit) for sheet in shown]
    fitting = [sheet for sheet, own in zip(shown, fits, strict=True) if 0 < own == max(fits)]
    if len(fitting) > 1:
        raise UserError(
            f"Several sheets of {file} list images: {some(sheet.title for sheet in fitting)}. "
            "Hide all but one, or save that one as a file of its own."
        )
    return _sheet_rows(fitting[0] if fitting else book.active)


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    """A cell that is merged down several rows counts for each of them."""
    merged = {
        (row, area.min_col): area.start_cell
        for area in sheet.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    values = ([merged.get((c.row, c.column), c).value for c in row] for row in sheet.iter_rows())
    return _filled(["" if value is None else str(value) for value in row] for row in values)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return filter(any, ([cell.strip() for cell in row] for row in rows))


def _best_fit(rows: Iterator[Row], fit: Fit) -> int:
    return max(map(fit, islice(rows, HEADER_WITHIN)), default=0)
