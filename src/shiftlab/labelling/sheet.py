"""The CSV that a person fills in. Each round adds rows to it, and keeps every cell that it has."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from shiftlab.console import without_notices
from shiftlab.data.domain import UNLABELED
from shiftlab.data.readers.image_table import Listed, columns_in, header_fit, read_table
from shiftlab.data.readers.sheets import HEADER_WITHIN, Row, every_row
from shiftlab.errors import UserError
from shiftlab.spreadsheets import to_cell


@dataclass
class Sheet:
    titles: list[Row] = field(default_factory=list)  # above the header
    header: Row = field(default_factory=lambda: ["path", "label"])
    rows: list[Row] = field(default_factory=list)
    listed: list[Listed] = field(default_factory=list)  # what each row says

    @classmethod
    def read(cls, file: Path) -> Self:
        """Its paths become absolute, since a browser saves its copy in another folder."""
        if file.suffix.lower() != ".csv" or file.is_dir():
            raise UserError(f"--out must name a .csv file, and {file} is none.")
        if not (file.exists() and (rows := list(every_row(file, header_fit)))):
            return cls()
        at = rows.index(header := max(rows[:HEADER_WITHIN], key=header_fit))
        names = set(map(str.casefold, header))
        if not {"path", "label"} <= names or "confidence" in names:
            raise UserError(
                f"{file} exists, and is no list of images to label. It was left alone. "
                "Choose another name."
            )
        with without_notices():
            listed = read_table(file)
        body = [row + [""] * (len(header) - len(row)) for row in rows[at:] if row != header]
        sheet = cls(rows[:at], header, [row[: len(header)] for row in body], listed)
        for row, each in zip(sheet.rows, listed, strict=True):
            row[sheet.column("path")] = str(each.path.absolute())
        return sheet

    def column(self, name: str) -> int:
        return columns_in(self.header)[name]

    def add(self, image: Listed) -> None:
        self.rows.append([""] * len(self.header))
        self.listed.append(Listed(image.path))
        self.rows[-1][self.column("path")] = str(image.path.absolute())
        self.complete(-1, image)

    def complete(self, row: int, image: Listed) -> None:
        """Fills in a row that has no label yet. No cell that holds anything changes."""
        if self.listed[row].label != UNLABELED:
            return
        for name in ("label", "group", "use"):
            if (value := getattr(image, name)) and not getattr(self.listed[row], name):
                if name not in columns_in(self.header):
                    self.header = [*self.header, name]
                    self.rows = [[*each, ""] for each in self.rows]
                self.rows[row][self.column(name)] = to_cell(value)
                self.listed[row] = self.listed[row]._replace(**{name: value})

    @property
    def table(self) -> list[Row]:
        return [*self.titles, self.header, *self.rows]

    def content(self) -> bytes:
        """Without the byte-order mark, Excel misreads letters beyond ASCII."""
        csv.writer(text := io.StringIO()).writerows(self.table)
        encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"
        return text.getvalue().encode(encoding, errors="surrogateescape")
