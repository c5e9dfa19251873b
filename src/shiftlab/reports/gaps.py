"""What choosing without target labels costs, beside what the best method gains."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from shiftlab.reports import papers
from shiftlab.reports.document import ORACLE_NOTE, PAPER, Table, full_mean, marked, with_spread
from shiftlab.reports.group import Group
from shiftlab.reports.judging import THRESHOLD
from shiftlab.reports.pools import Contest
from shiftlab.reports.rows import method_order
from shiftlab.validators.pool import TRUTH

LEAD_BASELINES = "source_only", "dann", "dann_fl8"
THRESHOLDS = THRESHOLD, 0


def by_task(group: Group, scenario: str, threshold: float, column: str = "gap") -> pd.DataFrame:
    """Means over seeds: a row per validator and method, a column per task."""
    gaps = group.gaps
    gaps = gaps[(gaps["scenario"] == scenario) & (gaps["threshold"] == threshold)]
    means = gaps.groupby(["validator", "method", "task"])[column].mean().unstack()
    return means.reindex(columns=[str(task) for task in group.tasks])


def summary(group: Group) -> Table:
    columns = {}
    for scenario in ("local", "global"):
        for threshold in THRESHOLDS:
            means = by_task(group, scenario, threshold).groupby("validator").agg(full_mean)
            columns[f"{scenario} at {threshold}"] = means.mean(axis=1, skipna=False)
    worst = by_task(group, "global", THRESHOLD).droplevel("method").max(axis=1, skipna=False)
    frame = pd.DataFrame(columns | {f"worst global at {THRESHOLD}": worst}).loc[group.validators]
    frame = frame.sort_values([f"global at {THRESHOLD}", f"local at {THRESHOLD}"])

    if group.follows_paper:
        local, picks = papers.table("local_gaps"), papers.table("global_picks")
        theirs = {f"{PAPER} local at {THRESHOLD}": local.groupby("validator")["mean"].mean()}
        picks = picks[picks["threshold"] == THRESHOLD]
        theirs[f"{PAPER} global at {THRESHOLD}"] = pd.Series(
            {
                name: full_mean([_gap(papers.by_task(own).get(task)) for task in group.tasks])
                for name, own in picks.groupby("validator")
            }
        )
        frame = frame.join(pd.DataFrame(theirs).reindex(frame.index).dropna(how="all", axis=1))
    size = sum(len(contest.pool) for contest in group.contests)
    runs = sum(len(contest.runs) for contest in group.contests)
    counts = f"Tasks: {len(group.tasks)}; pools: {len(group.contests)}; runs: {runs:,}"
    notes = [f"{counts}; checkpoints: {size:,}.", *group.notes]
    frame = frame.rename(index=group.shown).reset_index(names="validator")
    return Table(f"gaps-{group.name}", "Mean gap to the oracle", frame, notes=notes)


def _gap(pick: Any) -> float:
    return math.nan if pick is None else pick["best"] - pick["selected"]


def local_gaps(group: Group, threshold: float) -> Table:
    """The adaptation paper's Table 9, with a row per validator."""
    gaps = by_task(group, "local", threshold)
    pairs = zip(gaps.mean(axis=1), gaps.std(axis=1), gaps.count(axis=1), strict=True)
    texts = [f"{with_spread(mean, std)} ({n})" if n else "no pick" for mean, std, n in pairs]
    ours = pd.Series(texts, gaps.index).unstack()
    methods = sorted(ours.columns, key=method_order)

    lines, quoted, figures = [], set(), papers.table("local_gaps")
    for validator in group.validators:
        lines.append([group.shown(validator), *ours.loc[validator, methods]])
        theirs = figures[figures["validator"] == validator].set_index("method").reindex(methods)
        if group.follows_paper and threshold == THRESHOLD and theirs["mean"].notna().any():
            quoted.add(len(lines))
            lines.append(
                [f"{validator}, {PAPER}", *map(with_spread, theirs["mean"], theirs["std"])]
            )
    return Table(
        f"local-{threshold}-{group.name}",
        f"Local gap by method, source threshold {threshold}",
        pd.DataFrame(lines, columns=["validator", *methods]),
        notes=["Mean ± standard deviation across tasks (the tasks with a pick).", *group.notes],
        quoted=quoted,
        folded=True,
    )


def global_picks(group: Group) -> Table:
    """The adaptation paper's Table 10."""
    selected = {t: by_task(group, "global", t, "selected").droplevel("method") for t in THRESHOLDS}
    best = pd.Series({c: c.truth["accuracy"].max() for c in group.contests})
    best = best.groupby([str(contest.task) for contest in best.index]).mean()
    headings = [str(task) for task in group.tasks]
    lines: list[list[Any]] = [[marked("oracle", True), "", *best[headings]]]
    quoted, figures = set(), papers.table("global_picks")
    for validator in group.validators:
        lines += [[group.shown(validator), str(t), *selected[t].loc[validator]] for t in selected]
        own = figures[figures["validator"] == validator]
        rows = [(str(t), own[own["threshold"] == t], "selected") for t in THRESHOLDS]
        for label, part, column in [*rows, (marked("oracle", True), own, "best")]:
            theirs = papers.by_task(part)
            if group.follows_paper and theirs.keys() & set(group.tasks):
                quoted.add(len(lines))
                values = [theirs[t][column] if t in theirs else math.nan for t in group.tasks]
                lines.append([f"{validator}, {PAPER}", label, *values])
    frame = pd.DataFrame(lines, columns=["validator", "threshold", *headings])
    frame["average"] = frame[headings].mean(axis=1, skipna=False)
    title = "Target accuracy of each validator's global pick"
    return Table(f"global-{group.name}", title, frame, 2, [ORACLE_NOTE], quoted=quoted, folded=True)


def leads(group: Group) -> pd.DataFrame:
    """How far the pool's best is ahead of each baseline's best. A row per baseline that ran."""
    records = []
    for contest in group.contests:
        best = contest.truth["accuracy"].groupby(contest.pool.table["method"]).max()
        baselines = best.reindex(list(LEAD_BASELINES))
        baselines["source_only"] = contest.source_only
        records.append((best.max() - baselines).rename(str(contest.task)))
    means = pd.DataFrame(records).groupby(level=0).mean().T.dropna(how="all")
    return means[[str(task) for task in group.tasks]]


def lead_table(group: Group) -> Iterator[Table]:
    lines: list[list[Any]] = []
    quoted, figures = set(), papers.table("accuracy")
    figures = figures[(figures["protocol"] == group.protocol) & (figures["data"] == group.data)]
    best = papers.by_task(figures.sort_values("mean"))  # The last row of a task stands.

    def line(name: str, values: list[float]) -> list[Any]:
        return [name, *values, full_mean(values), pd.Series(values).max(skipna=False)]

    for baseline, values in leads(group).iterrows():
        lines.append(line(marked(f"over {baseline}", True), list(values)))
        theirs = papers.accuracies(group.protocol, baseline)
        if theirs.keys() & set(group.tasks):
            ahead = {task: row["mean"] - theirs[task]["mean"] for task, row in best.items()}
            quoted.add(len(lines))
            name = marked(f"over {baseline}, {PAPER}", True)
            lines.append(line(name, [ahead.get(task, math.nan) for task in group.tasks]))
    notes, reported = [ORACLE_NOTE], papers.table("reported_leads")
    if quoted and len(reported := reported[reported["data"] == group.data]):
        claims = " and ".join(f"{row.lead} over {row.baseline}" for row in reported.itertuples())
        notes.append(f"By that paper's count, the papers of 2021 claim largest leads of {claims}.")
    if lines:
        frame = pd.DataFrame(lines, columns=["lead", *map(str, group.tasks), "average", "largest"])
        title = "The best method's lead over the baselines"
        yield Table(f"leads-{group.name}", title, frame, notes=notes, quoted=quoted)


def split_table(group: Group) -> Iterator[Table]:
    """The adaptation paper's Table 5: the same models, on either split and by either metric."""
    picks = pd.concat([_oracle_picks(contest) for contest in group.contests])
    means = picks.groupby(["method", "task"]).mean()
    means = means.groupby("method").filter(lambda rows: len(rows) == len(group.tasks))
    means = means.groupby("method").mean()
    ours = means.loc[means["gain"] > 0, list(TRUTH)]
    if len(ours) and ours.notna().all(axis=None):
        frame = pd.DataFrame({marked("oracle", True): ours.mean()})
        theirs = papers.table("splits").set_index("measure")
        if group.follows_paper and len(theirs := theirs[theirs["data"] == group.data]):
            frame[marked(PAPER, True)] = theirs["accuracy"]
        frame = frame.rename(index=lambda name: name.replace("_", " ")).reset_index(names="measure")
        notes = [
            f"Mean of the methods that beat source-only: {', '.join(ours.index)}.",
            ORACLE_NOTE,
        ]
        title = "Accuracy on the unlabeled training images and on the test split"
        yield Table(f"splits-{group.name}", title, frame, notes=notes, folded=True)


def _oracle_picks(contest: Contest) -> pd.DataFrame:
    methods = contest.pool.table["method"]
    picks = contest.truth.loc[contest.truth["accuracy"].groupby(methods).idxmax()]
    gain = picks["accuracy"] - contest.source_only
    return picks.assign(method=methods[picks.index], task=str(contest.task), gain=gain)
