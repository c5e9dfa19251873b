"""A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""

import re
from pathlib import Path

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"[-+]\d[\d.]*(e[-+]?\d+)?( ± [\d.]+)?( \(\d+\))?")
FAILED_FORMULAS = "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!"
FLAGS = {True: "true", False: "false", None: ""}


def to_cell(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell == to_cell(cell[1:]) != cell[1:] else cell


def path_cell(path: Path) -> str:
    """With ./ in place of the apostrophe, it still names its file."""
    return f"./{path}" if FORMULA.match(str(path)) else str(path)
