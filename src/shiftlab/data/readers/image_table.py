"""A table of images: a path or an id, and optionally `label`, `group` and `use`."""

from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from shiftlab.console import notice
from shiftlab.data.domain import UNLABELED
from shiftlab.data.readers.locate import composed, folded
from shiftlab.data.readers.sheets import Row, read_rows
from shiftlab.data.readers.table_paths import find_images
from shiftlab.data.readers.walk import is_image
from shiftlab.errors import UserError, some
from shiftlab.spreadsheets import FAILED_FORMULAS, from_cell

# Of these, the first that a table has names its images.
PATH_COLUMNS = (
    *("path", "file_path", "image_path", "file_name", "file"),
    *("image", "image_name", "image_id", "id"),
)

TEST = "test"


class Listed(NamedTuple):
    path: Path
    label: str = UNLABELED
    group: str = ""
    use: str = ""  # `test` keeps a row of data.labels from training


def read_table(file: Path) -> list[Listed]:
    rows = read_rows(file, header_fit)
    header = next(rows, [])
    first = list(islice(rows, 1))
    columns = _checked_columns(header, first[0] if first else [], file)
    cells = []
    for row in chain(first, rows):
        if any(row[len(header) :]):
            raise UserError(
                f"A row of {file} has more cells than there are columns: {some(row)}. "
                "A cell that holds the separator needs quotes."
            )
        filled = {at: cell for at, cell in enumerate(row) if cell not in FAILED_FORMULAS}
        named = {name: filled.get(at, "") for name, at in columns.items()}
        if not named["path"]:
            raise UserError(f"A row of {file} has no path: {some(row)}.")
        if row != header:  # which comes again where files were joined
            cells.append([named.get(name, "") for name in ("path", "label", "group", "use")])
    paths = find_images([path for path, *_ in cells], file)
    return [
        Listed(path, _label(label), composed(group).casefold(), use.casefold())
        for path, (_, label, group, use) in zip(paths, cells, strict=True)
    ]


def _label(cell: str) -> str:
    return composed(from_cell(cell)).replace("\xa0", " ")


def labels_file(folder: Path) -> Path | None:
    """Hugging Face's metadata.csv, if the folder has one that gives labels."""
    file = folder / "metadata.csv"
    if not file.is_file():
        return None
    header = next(read_rows(file, header_fit), [])
    return file if {"file_name", "label"} <= set(map(str.lower, header)) else None


def header_fit(row: Row) -> int:
    return len(columns_in(row))


def columns_in(row: Row) -> dict[str, int]:
    """Where `path`, `label`, `group` and `use` are, if this row is a header."""
    names = [folded(cell) for cell in row]
    if not (path := next((each for each in map(folded, PATH_COLUMNS) if each in names), None)):
        return {}
    wanted = {"path": path, "label": "label", "group": "group", "use": "use"}
    return {column: names.index(name) for column, name in wanted.items() if name in names}


def _checked_columns(header: Row, example: Row, file: Path) -> dict[str, int]:
    if not (columns := columns_in(header)):
        raise UserError(
            f"{file} needs a row that names the column path (or {some(PATH_COLUMNS[1:])}), and "
            f"may name label and group. It starts with: {some(header) or 'nothing'}."
        )
    files = [at for at, cell in enumerate(example[: len(header)]) if is_image(Path(cell))]
    if files and columns["path"] not in files and folded(header[columns["path"]]).endswith("id"):
        columns["path"] = files[0]  # Beside a file's name, an id only numbers the rows.
    names = [folded(cell) for cell in header]
    if twice := [names[at] for at in columns.values() if names.count(names[at]) > 1]:
        raise UserError(f"{file} has two columns called {twice[0]}. Remove one.")
    if others := [name for at, name in enumerate(header) if name and at not in columns.values()]:
        read = header[columns["path"]]
        notice(f"ignoring these columns of {file}: {some(others)}. It reads {read}, label, group.")
    return columns
