"""The test results that tables average: of runs, of searches' picks, and of baselines."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shiftlab.reports.discovery import Found, Run, Scores, in_points
from shiftlab.reports.pools import Contest, Truths
from shiftlab.reports.settings import NEUTRAL, Described, group_of, of_source_only, under, varying

NO_SEARCH = "none"
WINNER = "search"


@dataclass(frozen=True)
class Measurement:
    run: Run  # for its task, protocol, model and seed
    method: str
    validator: str
    uses_labels: bool
    status: str
    scores: Scores
    settings: Described
    source_only_won: bool = False
    differs: Described = field(default_factory=dict)  # those of `settings` that vary

    @property
    def row(self) -> tuple[Any, ...]:
        """Equal for the measurements that share a row of a table."""
        run, differs = self.run, tuple(sorted(self.differs.items()))
        names = run.task.dataset, run.protocol, run.model, self.method, self.validator
        return *names, self.uses_labels, differs


def measure(found: Found, truths: Truths) -> list[Measurement]:
    own = [_of_run(run) for run in found.runs if run.kind == "run"]
    searched: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in found.runs:
        if run.kind != "run":
            searched[run.search_hash, run.method].append(run)
    for (search, _), runs in searched.items():
        own += _of_search(runs, found.searches.get(search), truths)
    own += _winners(found, own)
    own += _source_only_models(found.runs)
    # A run that nothing tests is in a section of its own.
    own = [each for each in own if each.run.test or each.run.status != "ok"]
    return _told_apart(own, bool(found.merge_note))


def _of_run(run: Run) -> Measurement:
    scores = run.test if run.status == "ok" else {}
    settings = run.settings | {"search": NO_SEARCH}
    names = run.method, run.validator, run.uses_labels, run.status
    return Measurement(run, *names, scores, settings, source_only_won=run.step == 0)


def _of_search(
    runs: list[Run], search: tuple[Path, dict[str, Any]] | None, truths: Truths
) -> Iterator[Measurement]:
    """One method's pick with its reruns, and the oracle's pick. Never a mean over trials."""
    trials = [run for run in runs if run.kind == "trial"]
    finished = [run for run in trials if run.status == "ok"]
    first, (folder, result) = (finished or runs)[0], search or (Path(), {})
    record, selection = result.get("search") or {}, result.get("selection") or {}

    searched = set().union(*(run.params for run in runs))
    settings = {
        key: value
        for key, value in first.settings.items()
        if key not in searched and all(run.settings.get(key) == value for run in trials)
    }
    settings["search"] = f"{len(trials)} {record.get('sampler', '')} trials".replace("  ", " ")
    blank = replace(
        _of_run(first),
        validator=selection.get("validator") or first.validator,
        uses_labels=selection.get("uses_target_labels", first.uses_labels),
        status="failed" if result.get("status") == "ok" and not finished else "running",
        scores={},
        settings=settings,
        source_only_won=False,
    )

    best = (record.get("best") or {}).get(first.method) or {}
    place = (folder / str(best.get("trial"))).resolve()
    pick = next((run for run in finished if run.path.resolve() == place), None)
    yield _at_step(blank, pick, best.get("step"), truths) if pick else blank
    for run in runs:
        # A search that was extended may still hold reruns of an earlier pick.
        if run.kind == "rerun" and pick and run.number == pick.number:
            yield replace(
                _of_run(run),
                settings=settings,
                validator=blank.validator,
                uses_labels=blank.uses_labels,
            )

    known = [run for run in finished if run in truths]
    if known and blank.validator != "oracle" and not first.is_partial:
        contest = Contest.of(known, truths)
        if contest.truth["accuracy"].notna().any():
            row = contest.pool.table.loc[contest.truth["accuracy"].idxmax()]
            oracle = replace(blank, validator="oracle", uses_labels=True)
            yield _at_step(oracle, known[row["run"]], row["step"], truths)


def _winners(found: Found, picks: list[Measurement]) -> list[Measurement]:
    """The one model that each search of several methods ended with, as the method `search`."""
    winners = []
    for search, (folder, result) in found.searches.items():
        if result["status"] != "ok" or len(methods := result["search"].get("methods", ())) < 2:
            continue
        validator, place = result["selection"]["validator"], folder / result["search"]["selected"]
        own = [m for m in picks if (m.run.search_hash, m.validator) == (search, validator)]
        for pick in (m for m in own if m.run.path == place):
            shared = {
                key: value
                for key, value in pick.settings.items()
                if not under(key, "method") and all(m.settings.get(key) == value for m in own)
            }
            winners.append(
                replace(
                    pick,
                    method=WINNER,
                    settings=shared | {"search.methods": "+".join(methods)},
                    scores=in_points(result["test"]),
                    source_only_won=result["selection"]["step"] == 0,
                )
            )
    return winners


def _at_step(blank: Measurement, run: Run, step: int | None, truths: Truths) -> Measurement:
    """A pool may choose another checkpoint than the trial chose for itself."""
    scores = run.test if step == run.step else run.baseline if step == 0 else {}
    if not scores and run in truths:
        for row in truths[run][truths[run]["step"] == step].to_dict("records"):
            both = {name: row[f"test_{name}"] for name in ("accuracy", "macro_accuracy")}
            scores = {name: value for name, value in both.items() if not math.isnan(value)}
    return replace(blank, run=run, status="ok", scores=scores, source_only_won=bool(step == 0))


def _source_only_models(runs: list[Run]) -> Iterator[Measurement]:
    """Each model that adaptations started from, once, unless it is a run of its own."""

    def identity(run: Run, validator: str) -> Hashable:
        return run.task, *map(run.fingerprint.get, ("data", "pretrained_model")), validator

    finished = [run for run in runs if run.status == "ok"]
    seen = {identity(r, r.validator) for r in finished if r.role == "result" and r.kind == "run"}
    for run in finished:
        starts = run.settings.get("protocol.starts_from_source_only") == "true"
        validator = run.settings.get("pretrain.validator", "")
        if starts and run.role == "start" and identity(run, validator) not in seen:
            seen.add(identity(run, validator))
            settings = of_source_only(run.settings) | {"search": NO_SEARCH}
            yield Measurement(run, "source_only", validator, False, "ok", run.baseline, settings)


def _told_apart(every: list[Measurement], merges_code: bool) -> list[Measurement]:
    keys: dict[Hashable, set[str]] = defaultdict(set)
    for each in every:
        keys[each.run.protocol, each.method] |= each.settings.keys()
    described = [
        (
            each.method,
            _compared(each),
            {key: _scope(each, key) for key in keys[each.run.protocol, each.method]},
        )
        for each in every
    ]
    every = [replace(m, differs=d) for m, d in zip(every, varying(described), strict=True)]
    # Equal settings do not yet make equal runs: a loss may have been edited, or an image added.
    if not merges_code:
        every = _split(every, "code", lambda m: m.row)
    every = _split(every, "data", lambda m: (m.row, m.run.task, m.run.split_seed))
    return _split(
        every, "pretrained_model", lambda m: (m.row, m.run.task, m.run.split_seed, m.run.seed)
    )


def _scope(each: Measurement, key: str) -> Hashable:
    """The runs among which a difference in this key is worth a column."""
    run, group = each.run, group_of(key)
    if key in NEUTRAL and not run.adapts:  # One table holds every dataset.
        return run.protocol
    if key == "search":
        return run.task.data, run.protocol
    names = {"method": each.method, "model": run.model, "validator": each.validator}
    is_search = each.settings["search"] != NO_SEARCH
    # A search may take over another's best settings, which differ from task to task.
    task = run.task if is_search and group == "method" else run.task.data
    return task, run.protocol, is_search, (each.settings | names).get(group or "")


def _compared(each: Measurement) -> Described:
    """That the source-only model had no search is no difference worth a column."""
    if (each.method, each.settings["search"]) != ("source_only", NO_SEARCH):
        return each.settings
    return {key: value for key, value in each.settings.items() if key != "search"}


def _split(
    every: list[Measurement], part: str, scope: Callable[[Measurement], Hashable]
) -> list[Measurement]:
    """Name a part of the fingerprint wherever results that would be averaged differ in it."""

    def value(each: Measurement) -> str | None:
        borrowed = part == "code" and each.method != each.run.method  # from a baseline's run
        return None if borrowed else each.run.fingerprint.get(part)

    values = defaultdict(set)
    for each in every:
        if each.status == "ok" and value(each):
            values[scope(each)].add(value(each))
    return [
        replace(each, differs=each.differs | {f"fingerprint.{part}": own[:6]})
        if (own := value(each)) and len(values[scope(each)]) > 1
        else each
        for each in every
    ]
