"""The parts of a report, apart from any format."""

from dataclasses import dataclass, field

import pandas as pd

ORACLE_MARK = "†"
ORACLE_NOTE = f"{ORACLE_MARK} Chosen with target labels, which a user does not have."
PAPER = "published"


@dataclass
class Table:
    name: str  # of its files
    title: str
    frame: pd.DataFrame
    labels: int = 1  # how many leading columns name the row
    notes: list[str] = field(default_factory=list)
    bold: set[tuple[int, int]] = field(default_factory=set)  # rows and columns
    quoted: set[int] = field(default_factory=set)  # the rows that are from a paper
    decimals: int = 1
    folded: bool = False  # on the page, until it is clicked


@dataclass
class Figure:
    name: str
    title: str
    png: bytes


@dataclass
class Section:
    title: str
    paragraphs: list[str]
    parts: list[Table | Figure]
    subtitle: str = ""
    always: bool = False  # shown even without parts


def marked(validator: str, uses_labels: bool) -> str:
    return f"{validator} {ORACLE_MARK}" if uses_labels else validator


def with_spread(mean: float, std: float) -> str:
    if pd.isna(mean):
        return ""
    return f"{mean:.1f}" if pd.isna(std) else f"{mean:.1f} ± {std:.1f}"


def full_mean(values: list[float]) -> float:
    """NaN if one is missing: a mean over the easier tasks would flatter."""
    return pd.Series(values, dtype=float).mean(skipna=False)
