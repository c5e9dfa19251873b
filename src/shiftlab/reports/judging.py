"""Every validator's scores and picks on every pool."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from shiftlab.console import progress
from shiftlab.errors import UserError
from shiftlab.fingerprint.content import digest
from shiftlab.reports.discovery import Run, explained
from shiftlab.reports.pools import Contest
from shiftlab.validators.base import Validator
from shiftlab.validators.pool import Pool, PoolValidator, missing_outputs
from shiftlab.validators.selection import select

DEFAULT = "default"  # in gaps.csv, the second name of what a search selects with
FIRST_DEFAULT = "neighbours"  # of the runs whose config does not yet name one
THRESHOLD = 0.98
GLOBAL = "all"  # the method of a pick among all methods
COLUMNS = (
    *("data", "source", "target", "scenario", "threshold", "method", "validator"),
    *("selected", "best", "gap", "uses_target_labels", "protocol", "model", "setting", "seed"),
    *("candidates", "selected_method", "selected_step", "selected_run"),
)


@dataclass(frozen=True)
class Judge:
    name: str
    uses_labels: bool = False
    # Takes a protocol and the kept rows' labels. Without it, only recorded scores are known.
    build: Callable[[str, np.ndarray | None], Validator] | None = None
    asked: bool = False  # by the user, who must hear why it has no scores


class Recorded(Validator):
    runs_model = True  # so that a pool never asks it for a score


@dataclass
class Verdicts:
    judges: dict[str, Judge]
    gaps: pd.DataFrame
    scores: dict[Contest, pd.DataFrame]  # a column per validator, a row per candidate
    notes: list[str] = field(default_factory=list)


def judge_all(contests: list[Contest], judges: Sequence[Judge]) -> Verdicts:
    records: list[dict[str, Any]] = []
    scores = {contest: pd.DataFrame(index=contest.pool.table.index) for contest in contests}
    notes = []
    with progress("Scoring pools", len(judges) * len(contests)) as done:
        # Those that were asked for come first, so that a mistake shows before the long work.
        for number, judge in enumerate(sorted(judges, key=lambda judge: not judge.asked)):
            validator_for, problems = _provider(judge, contests), Counter[str]()
            for count, contest in enumerate(contests, start=number * len(contests)):
                done(count)
                try:
                    own, picks, problem = _judge(validator_for(contest), contest, judge)
                except Exception as error:  # One pool's damaged file leaves the others sound.
                    own, picks, problem = None, [], f"failed ({explained(error)})"
                if own is not None:
                    scores[contest][judge.name] = own
                    records += picks
                    if judge.name == default_selector(contest):
                        records += [pick | {"validator": DEFAULT} for pick in picks]
                problems.update(filter(None, [problem]))
            told = [
                f"{judge.name}, in {n} of {len(contests)} pools: {p}." for p, n in problems.items()
            ]
            if judge.asked and not any(judge.name in each for each in scores.values()):
                none = f"{judge.name} needs finished adaptation runs whose target has labels."
                raise UserError(f"Cannot score {' '.join(told) or none}")
            notes += told

    gaps = pd.DataFrame(records, columns=list(COLUMNS))
    gaps = gaps.sort_values(list(COLUMNS[:7]), ignore_index=True)
    by_name = {judge.name: judge for judge in judges}
    return Verdicts(by_name, gaps.astype({"selected_step": "Int64"}), scores, notes)


def default_selector(contest: Contest) -> str:
    """The default of the release that made the runs, as their config tells it."""
    config = contest.runs[0].stored.config
    recorded = (config.get("recorded") or {}).get("default") or {}
    in_search = (config.get("search") or {}).get("validator")
    return recorded.get("name") or in_search or FIRST_DEFAULT


def _provider(judge: Judge, contests: list[Contest]) -> Callable[[Contest], Validator]:
    if (build := judge.build) is None:
        return lambda _: Recorded(name=judge.name)
    # Now, since a mistake in its settings is no fault of one pool.
    built = {name: build(name, None) for name in {c.runs[0].protocol for c in contests}}

    @cache
    def fitted(protocol: str, target: str) -> Validator:
        # A task with the same target domain would leak its labels.
        others = [c for c in contests if c.runs[0].protocol == protocol and c.task.target != target]
        return built[protocol].fitted_on([c.pool for c in others])  # type: ignore[attr-defined]

    def provide(contest: Contest) -> Validator:
        protocol = contest.runs[0].protocol
        if hasattr(built[protocol], "fitted_on"):
            return fitted(protocol, contest.task.target)
        if judge.uses_labels and _kept(contest):
            return build(protocol, contest.pool.target_labels())
        return built[protocol]

    return provide


def _judge(
    validator: Validator, contest: Contest, judge: Judge
) -> tuple[np.ndarray | None, list[dict[str, Any]], str | None]:
    """The scores, the picks, and what the reader should know of them."""
    pool = contest.pool
    if isinstance(validator, PoolValidator) and not _kept(contest):
        return None, [], "the runs kept no outputs"
    for helper in validator.helpers() if isinstance(validator, PoolValidator) else ():
        if helper.runs_model and helper.key not in pool.table:
            return None, [], f"it builds on {helper.name}, which the runs did not record"
    if len({_settings_of(judge.name, run) for run in contest.runs} - {None}) > 1:
        return None, [], "the runs gave it different settings, so their scores do not compare"
    scores = pool.scores(validator)
    if not np.isfinite(scores).any():
        if validator.key in pool.table:
            return scores, list(_picks(validator, scores, contest, judge)), None
        return None, [], _lack(validator, contest) if judge.build else None

    partly = judge.build is None and any(validator.key not in run.history for run in pool.runs)
    problem = "some runs did not record it, so it cannot pick them" if partly else None
    return scores, list(_picks(validator, scores, contest, judge)), problem


def _settings_of(name: str, run: Run) -> str | None:
    """Those under which the run recorded a validator's scores, if it did."""
    node = run.stored.validators.get(name)
    if f"validator/{name}" not in run.stored.history or not node:
        return None
    return digest(node | {"source_threshold": None, "name": None})


def _picks(
    validator: Validator, scores: np.ndarray, contest: Contest, judge: Judge
) -> Iterator[dict[str, Any]]:
    pool, accuracy, run = contest.pool, contest.truth["accuracy"], contest.runs[0]
    methods = pool.table["method"]
    shared = vars(contest.task) | {
        "validator": judge.name,
        "uses_target_labels": judge.uses_labels or contest.is_tuned_on_labels,
        "protocol": run.protocol,
        "model": run.model,
        "setting": contest.setting,
        "seed": run.seed,
    }

    def scores_among(part: Pool) -> pd.Series:
        """A pool validator's scores depend on the company."""
        if isinstance(validator, PoolValidator) and len(part) < len(pool):
            return pd.Series(part.scores(validator), part.table.index)
        return pd.Series(scores, pool.table.index)[part.table.index]

    parts = [("local", method, pool.where(methods == method)) for method in methods.unique()]
    for scenario, method, part in [("global", GLOBAL, pool), *parts]:
        best = accuracy[part.table.index].max()
        own = scores_among(part)
        for threshold in (0, THRESHOLD):
            row = select(own, part.table["source_ratio"], threshold)
            label = None if row is None else own.index[row]
            selected = math.nan if label is None else accuracy[label]
            record = {"scenario": scenario, "threshold": threshold, "method": method}
            record |= {"selected": selected, "best": best, "gap": best - selected}
            yield shared | record | {"candidates": len(part)} | _origin(contest, label)


def _origin(contest: Contest, label: int | None) -> dict[str, Any]:
    if label is None:
        return {}
    table = contest.pool.table
    step = table.at[label, "step"]
    return {
        "selected_method": table.at[label, "method"] if step else "source_only",
        "selected_step": step,
        "selected_run": str(contest.runs[table.at[label, "run"]].path),
    }


def _kept(contest: Contest) -> bool:
    return "target_train/logits" in contest.runs[0].stored.output_names


def _lack(validator: Validator, contest: Contest) -> str:
    recording = f"train with +validator@recorded.{validator.name}={validator.name}"
    if validator.runs_model:
        return f"it runs the model, which kept outputs cannot do; {recording}"
    if not _kept(contest):
        return "the runs kept no outputs; train with outputs.max_rows above 0"
    if hasattr(validator, "fitted_on"):
        return f"it needs its signals here and on another target domain; {recording}"
    if missing := sorted(missing_outputs(validator, contest.runs[0].stored)):
        return f"the outputs lack {', '.join(missing)}; {recording}, or with outputs.features=true"
    return "none of its scores is finite"
