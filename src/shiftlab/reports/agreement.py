"""Whether a validator's scores rise with target accuracy."""

import pandas as pd

from shiftlab.reports.correlation import spearman, weighted_spearman
from shiftlab.reports.document import Table
from shiftlab.reports.group import Group
from shiftlab.reports.judging import THRESHOLD
from shiftlab.validators.selection import reaches

SOURCE_THRESHOLDS = 0, 0.5, 0.8, 0.9, 0.95, THRESHOLD, 1
TARGET_THRESHOLDS = 0, 0.5, 0.8, 0.9, 0.95, 1


def points(group: Group) -> pd.DataFrame:
    """A row per checkpoint. `relative` is its accuracy over the source-only model's."""
    frames = []
    for number, contest in enumerate(group.contests):
        accuracy, table = contest.truth["accuracy"], contest.pool.table
        known = {
            "pool": number,
            "task": str(contest.task),
            "accuracy": accuracy,
            "relative": accuracy / (contest.source_only or float("nan")),
            "source": table["source_ratio"],
        }
        frames.append(group.verdicts.scores[contest].add_prefix("validator/").assign(**known))
    return pd.concat(frames, ignore_index=True)


def scored(every: pd.DataFrame, validator: str) -> pd.DataFrame:
    """The checkpoints of the pools that it scored, with a column `score`."""
    own = every.filter(regex="^[^/]*$").assign(score=every[f"validator/{validator}"])
    if validator == "reverse":  # It scores one checkpoint per run. The others did not fail.
        return own.dropna(subset="score")
    return own[own["score"].notna().groupby(own["pool"]).transform("any")]


def correlations(group: Group, every: pd.DataFrame) -> pd.DataFrame:
    """A row per validator, filter and threshold."""
    records = []
    for validator in group.validators:
        own = scored(every, validator)
        filters = {"source": SOURCE_THRESHOLDS, "target": TARGET_THRESHOLDS}
        for kind, thresholds in filters.items():
            ratio = own["source" if kind == "source" else "relative"]
            for threshold in thresholds:
                kept = own[reaches(ratio, threshold)]
                across = kept.dropna(subset="relative")
                records.append(
                    {"validator": validator, "filter": kind, "threshold": threshold}
                    | _within_tasks(kept)
                    | {"across tasks": spearman(across["score"], across["relative"])}
                )
    return pd.DataFrame(records)


def correlation_tables(group: Group, found: pd.DataFrame) -> list[Table]:
    found = found.assign(validator=found["validator"].map(group.shown))
    by_source = found[found["filter"] == "source"].set_index("validator")
    columns = {
        f"{column} at {threshold}": by_source.loc[by_source["threshold"] == threshold, column]
        for threshold in (0, THRESHOLD)
        for column in ("weighted", "within tasks", "across tasks")
    }
    frame = pd.DataFrame(columns).sort_values("weighted at 0", ascending=False).reset_index()
    title, notes = "Spearman correlation of score with target accuracy", group.notes
    whole = found.assign(threshold=found["threshold"].map("{:g}".format))
    return [
        Table(f"correlation-{group.name}", title, frame, notes=notes, decimals=2),
        Table(
            f"thresholds-{group.name}",
            "Correlation at every threshold",
            whole,
            labels=3,
            notes=notes,
            decimals=2,
            folded=True,
        ),
    ]


def _within_tasks(kept: pd.DataFrame) -> dict[str, float]:
    pools = [
        (task, *(f(own["score"], own["accuracy"]) for f in (weighted_spearman, spearman)))
        for (task, _), own in kept.groupby(["task", "pool"])
    ]
    frame = pd.DataFrame(pools, columns=["task", "weighted", "within tasks"])
    return frame.set_index("task").astype(float).groupby("task").mean().mean().to_dict()
