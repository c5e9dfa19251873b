"""Measurements that may be averaged, gathered into the rows of a dataset's table."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import pandas as pd

from shiftlab.reports import papers
from shiftlab.reports.discovery import UNFINISHED, Task
from shiftlab.reports.document import full_mean, marked, with_spread
from shiftlab.reports.measurements import NO_SEARCH, Measurement
from shiftlab.reports.settings import NEUTRAL, PLAIN, Described, as_overrides

SOURCE_ONLY_MARK = "°"
BASELINES = "source_only", "erm", "kd"


class Cell(list[Measurement]):
    """One row's measurements on one task. They differ only in their seeds."""

    def values(self, metric: str) -> pd.Series:
        return pd.Series([m.scores[metric] for m in self if metric in m.scores], dtype=float)

    def text(self, metric: str) -> str:
        values, parts = self.values(metric), []
        if len(values):
            won = SOURCE_ONLY_MARK * any(each.source_only_won for each in self)
            parts.append(f"{with_spread(values.mean(), values.std())} ({len(values)}){won}")
        missing = Counter(_why_missing(each) for each in self if metric not in each.scores)
        return ", ".join(parts + [f"{count} {why}" for why, count in missing.items()])


@dataclass(eq=False)
class Row:
    first: Measurement
    cells: dict[Task, Cell] = field(default_factory=lambda: defaultdict(Cell))
    label: str = ""  # how it departs from the rest of its table

    @property
    def names(self) -> tuple[str, str, str]:
        return self.first.method, marked(self.first.validator, self.first.uses_labels), self.label

    @property
    def differs(self) -> Described:
        return {"model": self.first.run.model} | dict(sorted(self.first.differs.items()))

    @property
    def paper_setting(self) -> str:
        run = self.first.run
        return papers.setting_of(run.protocol, run.task.data, self.first.settings)

    def mean(self, task: Task, metric: str) -> float:
        return self.cells[task].values(metric).mean() if task in self.cells else math.nan


@dataclass
class Block:
    """The rows of one dataset under one label shift and one protocol."""

    data: str
    protocol: str
    rows: list[Row]

    def __post_init__(self) -> None:
        run = self.rows[0].first.run
        self.metric, self.adapts, self.label_shift = run.metric, run.adapts, run.task.label_shift
        self.tasks = sorted({task for row in self.rows for task in row.cells})
        if not self.adapts:
            self.tasks.sort(key=lambda task: task.target)
        self.usual = _usual(self.rows)
        for row in self.rows:
            own = {k: v for k, v in row.differs.items() if self.usual.get(k) != v}
            row.label = as_overrides(own)
        _make_distinct(self.rows)
        self.rows.sort(key=lambda row: (method_order(row.first.method), row.label, row.names))

    @property
    def headings(self) -> list[str]:
        by_target = not self.adapts and len({t.target for t in self.tasks}) == len(self.tasks)
        return [task.target if by_target else str(task) for task in self.tasks]

    def average(self, row: Row | None) -> float:
        return full_mean([row.mean(t, self.metric) for t in self.tasks]) if row else math.nan

    def reference(self, row: Row, method: str) -> Row | None:
        """The plain run of `method` that is most like this row. It has the same student."""

        def distance(other: Row) -> tuple[int, bool]:
            ours, theirs = row.differs, other.differs
            apart = sum(ours.get(key, value) != value for key, value in theirs.items())
            return apart, other.first.validator != row.first.validator

        candidates = [
            other
            for other in self.rows
            if (other.first.method, other.first.run.model) == (method, row.first.run.model)
            and other.first.uses_labels <= row.first.uses_labels
            and all(other.first.settings.get(key, value) == value for key, value in NEUTRAL.items())
        ]
        return min(candidates, key=distance, default=None)


def blocks(measurements: list[Measurement]) -> list[Block]:
    rows: dict[Hashable, Row] = {}
    for each in measurements:
        rows.setdefault(each.row, Row(each)).cells[each.run.task].append(each)
    tables = defaultdict(list)
    for row in rows.values():
        tables[row.first.run.task.dataset, row.first.run.protocol].append(row)
    return [Block(*key, own) for key, own in sorted(tables.items())]


def method_order(method: str) -> tuple[int, str]:
    return BASELINES.index(method) if method in BASELINES else len(BASELINES), method


def _why_missing(each: Measurement) -> str:
    if each.status == "ok":
        return "untested"
    return "unfinished" if each.status in UNFINISHED else each.status


def _usual(rows: list[Row]) -> Described:
    """The values that go without saying in a row: the neutral one, or that of most rows."""
    values = defaultdict(list)
    for row in rows:
        for key, value in row.differs.items():
            values[key].append(value)
    usual = {}
    for key, own in values.items():
        ((value, count),) = Counter(own).most_common(1)
        # The same for every dataset, so that their rows line up.
        if key in PLAIN and not rows[0].first.run.adapts:
            usual[key] = PLAIN[key]
        elif key == "search":
            usual[key] = NO_SEARCH
        elif 2 * count > (len(rows) if key.startswith("fingerprint.") else len(own)):
            usual[key] = value
    return usual


def _make_distinct(rows: list[Row]) -> None:
    """A row that lacks a setting must not read like one that has its usual value."""
    counts = Counter(row.names for row in rows)
    for row in [row for row in rows if counts[row.names] > 1]:
        row.label = as_overrides(row.differs)
