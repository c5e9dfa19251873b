"""The distillation paper's comparisons: across datasets, with `erm`, and between methods."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from shiftlab.reports import papers
from shiftlab.reports.accuracy import named_rows
from shiftlab.reports.discovery import Task
from shiftlab.reports.document import ORACLE_MARK, ORACLE_NOTE, PAPER, Table, full_mean
from shiftlab.reports.rows import Block, Row, method_order
from shiftlab.reports.settings import as_overrides

FEWEST_TASKS = 3  # Two tasks correlate at +1 or -1.
Names = tuple[str, str, str]


def overview(blocks: list[Block]) -> Table:
    """Of the blocks of one protocol."""
    lines: list[list[Any]] = []
    quoted = set()
    for names, rows in _across(blocks).items():
        pairs = list(zip(blocks, rows, strict=True))
        own = [block.average(row) for block, row in pairs]
        gains = [
            full_mean(own) - full_mean([b.average(r and b.reference(r, method)) for b, r in pairs])
            for method in ("erm", "kd")
        ]
        lines.append([*names, *own, full_mean(own), *gains])
        setting = next(row for row in rows if row).paper_setting
        theirs = [_published_average(b, names[0], setting) if r else math.nan for b, r in pairs]
        if not all(map(math.isnan, theirs)):
            plain = [[_published_average(b, m, "") for b in blocks] for m in ("erm", "kd")]
            gains = [full_mean(theirs) - full_mean(each) for each in plain]
            quoted.add(len(lines))
            lines.append([names[0], PAPER, setting, *theirs, full_mean(theirs), *gains])
    headings = [*(block.data for block in blocks), "average", "over erm", "over kd"]
    protocol = blocks[0].protocol
    table = named_rows(f"datasets-{protocol}", "Mean over held-out domains", lines, headings)
    table.frame, table.quoted = table.frame.dropna(how="all", axis=1), quoted
    table.notes += [
        f"{b.data}: held out {', '.join(b.headings)}; {as_overrides(b.usual) or 'see the rows'}."
        for b in blocks
    ]
    return table


def worst_groups(block: Block) -> Iterator[Table]:
    metric = "worst_group_accuracy"
    has_groups = any(len(c.values(metric)) for row in block.rows for c in row.cells.values())

    def worst(row: Row | None) -> float:
        if row is None:
            return math.nan
        if has_groups:
            return full_mean([row.mean(task, metric) for task in block.tasks])
        return pd.Series([row.mean(task, block.metric) for task in block.tasks]).min(skipna=False)

    lines: list[list[Any]] = []
    for row in block.rows:
        erm = block.reference(row, "erm")
        gains = worst(row) - worst(erm), block.average(row) - block.average(erm)
        against = " ".join(erm.names[::2]).strip() if erm else ""
        lines.append([*row.names, worst(row), *gains, against])
    kind = "group" if has_groups else "held-out domain"
    if any(not math.isnan(line[3]) for line in lines):
        headings = [f"worst {kind}", "gain", "gain on average", "against"]
        name = f"worst-group-{block.data}-{block.protocol}"
        yield named_rows(name, f"{block.data}: the worst {kind}", lines, headings)


def student_gains(block: Block) -> Iterator[Table]:
    """What plain `kd` adds to each student."""
    lines: list[list[Any]] = []
    quoted, figures = set(), papers.table("student_gains")
    for row in block.rows:
        erm, model = block.reference(row, "erm"), row.first.run.model
        if not erm or row is not block.reference(row, "kd"):
            continue
        gains = [row.mean(t, block.metric) - erm.mean(t, block.metric) for t in block.tasks]
        lines.append([model, *row.names[1:], *gains, full_mean(gains)])
        theirs = papers.by_task(figures[figures["model"].map(model.startswith)])
        if theirs.keys() & set(block.tasks):
            gains = [theirs[t]["gain"] if t in theirs else math.nan for t in block.tasks]
            quoted.add(len(lines))
            lines.append([model, PAPER, "", *gains, full_mean(gains)])
    if lines:
        name, title = f"students-{block.data}-{block.protocol}", f"{block.data}: kd's gain over erm"
        table = named_rows(name, title, lines, [*block.headings, "average"])
        table.frame, table.quoted = table.frame.rename(columns={"method": "student"}), quoted
        yield table


def rank_correlations(blocks: list[Block]) -> Iterator[Table]:
    """Spearman between rows, over the tasks that both have."""
    accuracies, gains = {}, {}
    for (method, validator, label), rows in _across(blocks).items():
        own, plain = [], []
        for block, row in zip(blocks, rows, strict=True):
            kd = row and block.reference(row, "kd")
            own += [row.mean(t, block.metric) if row else math.nan for t in block.tasks]
            plain += [kd.mean(t, block.metric) if kd else math.nan for t in block.tasks]
        selector = "" if validator == "source_accuracy" else f"({validator})"
        name = " ".join(filter(None, (method, label, selector)))
        accuracies[name], gains[name] = pd.Series(own), pd.Series(own) - pd.Series(plain)
    for kind, columns in (("accuracy", accuracies), ("gain over kd", gains)):
        matrix = pd.DataFrame(columns).round(9).corr("spearman", min_periods=FEWEST_TASKS)
        matrix = matrix.dropna(how="all").dropna(how="all", axis=1)
        if len(matrix) > 1:
            name = f"spearman-{kind}-{blocks[0].protocol}"
            frame = matrix.reset_index(names="method", allow_duplicates=True)
            notes = [ORACLE_NOTE] * any(ORACLE_MARK in each for each in matrix)
            yield Table(name, f"Spearman of {kind}", frame, notes=notes, decimals=2, folded=True)


def _across(blocks: list[Block]) -> dict[Names, list[Row | None]]:
    named = [{row.names: row for row in block.rows} for block in blocks]
    every = sorted(set().union(*named), key=lambda n: (method_order(n[0]), n[2], n[1]))
    return {names: [rows.get(names) for rows in named] for names in every}


def _published_average(block: Block, method: str, setting: str) -> float:
    """Only beside an average over the same domains."""
    tasks = {task for task in papers.accuracies(block.protocol, "kd") if task.data == block.data}
    whole = Task(block.data, "all", "all")
    figures = papers.accuracies(block.protocol, method, setting)
    if tasks - {whole} != set(block.tasks):
        return math.nan
    if whole in figures:
        return figures[whole]["mean"]
    return full_mean([figures[t]["mean"] if t in figures else math.nan for t in block.tasks])
