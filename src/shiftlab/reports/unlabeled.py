"""What runs and searches say of a target that has no labels."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from shiftlab.reports.discovery import Found, Task
from shiftlab.reports.document import ORACLE_NOTE, Figure, Section, Table, marked
from shiftlab.runs.result import Result

TEXT = (
    "These targets have no labels, so nothing tests the models. The range is an estimate of target "
    "accuracy, in percent. To measure it, label the images of shiftlab suggest --random."
)
NO_RANGE = {"too_far": "too far to tell", "labels": "needs test rows"}


def sections(found: Found) -> Iterator[Section]:
    runs = [(run.path, run.stored.result) for run in found.runs if run.kind == "run"]
    by_task: dict[Task, dict[Path, Result]] = {}
    for path, result in [*runs, *found.searches.values()]:
        if result.status == "ok" and result.without_labels and not result.test:
            by_task.setdefault(Task.of(result), {})[path] = result
    for task, results in sorted(by_task.items()):
        parts: list[Table | Figure] = [_estimates(task, results), _shares(task, results)]
        yield Section("Without target labels", [TEXT], parts, str(task))


def _estimates(task: Task, results: dict[Path, Result]) -> Table:
    lines = []
    for path, result in results.items():
        seen = result.without_labels
        assert seen
        ends = (f"{100 * each:.0f}" for each in seen.accuracy_range or ())
        estimate = " to ".join(ends) or NO_RANGE.get(str(seen.no_range), "cannot tell")
        selector = marked(result.selection.validator, result.selection.uses_target_labels)
        on_source = result.source_validation.accuracy if result.source_validation else None
        shares = on_source, 1 - seen.baseline_agreement, seen.unknown_share
        points = (None if each is None else 100.0 * each for each in shares)
        lines.append([str(path), result.method, selector, estimate, *points])
    columns = ["folder", "method", "validator", "estimated accuracy", "source accuracy"]
    frame = pd.DataFrame(lines, columns=[*columns, "answers changed", "flagged as unknown"])
    notes = ["Answers are changed from those of the source-only model or the teacher."]
    notes += [ORACLE_NOTE] * any(each.selection.uses_target_labels for each in results.values())
    return Table(f"estimates-{task.target}", "Estimates", frame, labels=3, notes=notes)


def _shares(task: Task, results: dict[Path, Result]) -> Table:
    columns: dict[str, dict[str, float]] = {}
    for path, result in results.items():
        assert result.without_labels
        classes = result.without_labels.classes.items()
        columns.setdefault("in the source", {name: own.source_share for name, own in classes})
        columns[f"predicted by {path}"] = {name: own.predicted_share for name, own in classes}
    frame = (100 * pd.DataFrame(columns)).rename_axis("class").reset_index()
    title = "Each class's share of the images, in percent"
    return Table(f"shares-{task.target}", title, frame, folded=len(frame) > 40)
