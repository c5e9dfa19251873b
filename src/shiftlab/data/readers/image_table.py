"""A CSV of images: `path`, and optionally `label` and `group`."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from shiftlab.console import notice
from shiftlab.data.domain import UNLABELED
from shiftlab.data.readers.locate import composed
from shiftlab.errors import UserError, some
from shiftlab.spreadsheets import from_cell

COLUMNS = "path", "label", "group"
AS_TEXT: dict[str, Any] = {
    "header": None,  # or a row with a cell too many would shift the columns
    "dtype": str,
    "keep_default_na": False,
    "encoding": "utf-8-sig",
    "skipinitialspace": True,
}


class Listed(NamedTuple):
    path: Path
    label: str = UNLABELED
    group: str = ""


def read_table(file: Path) -> Iterator[Listed]:
    rows = _rows(file)
    header = [cell.lower() for cell in next(rows, [])]
    if "path" not in header:
        raise UserError(
            f"The first row of {file} must name the column path, and may name label and group. "
            f"It has: {some(header) or 'nothing'}."
        )
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise UserError(f"{file} has two columns called {twice[0]}. Remove one.")
    if others := [name for name in header if name and name not in COLUMNS]:
        notice(f"ignoring these columns of {file}: {some(others)}. Only {some(COLUMNS)} are read.")
    for row in rows:
        path, label, group = (row[header.index(name)] if name in header else "" for name in COLUMNS)
        if not path:
            raise UserError(f"A row of {file} has no path: {some(row)}.")
        place = file.parent / path.replace("\\", "/")
        yield Listed(place, composed(from_cell(label)).replace("\xa0", " "), composed(group))


def _rows(file: Path) -> Iterator[list[str]]:
    try:
        # pandas finds the separator, but would split the header of a lone column at some letter.
        first = pd.read_csv(file, nrows=1, **AS_TEXT).iloc[0].str.strip().str.lower()
        separator = "," if "path" in first.to_list() else None
        with pd.read_csv(file, sep=separator, engine="python", chunksize=4096, **AS_TEXT) as chunks:
            for chunk in chunks:
                cells = chunk.fillna("").map(str.strip).to_numpy().tolist()
                yield from filter(any, cells)
    except UnicodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (ValueError, csv.Error) as error:
        raise UserError(
            f"Cannot read {file} as a CSV ({error}). Its first row must name the columns, and a "
            "cell that holds the separator needs quotes."
        ) from error
