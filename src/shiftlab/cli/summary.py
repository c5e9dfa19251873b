"""What a job prints when it ends."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from rich import box
from rich.table import Column, Table

from shiftlab.console import stdout
from shiftlab.runs.folder import RunFolder
from shiftlab.runs.result import Answers, Result, Scores, WithoutLabels

T = TypeVar("T")
LISTED_IN_FULL, EXCERPT = 40, 15  # classes
MANY_UNKNOWN = 0.1  # of the target, beyond the false alarms
NO_RANGE = {
    "too_far": "the target is too far from the source to tell",
    "unmeasured": "it needs held-out source images and the default trunk, frozen",
    "labels": "labels that trained the model cannot test it",
}


def print_summary(folder: RunFolder, result: Result) -> None:
    selection, test = result.selection, result.test
    task = f"{', '.join(result.source)} to {result.target}"
    size = f"{test.n} test images" if test else "target accuracy unavailable, as nothing tests it"
    stdout.print(f"\n{result.data}: {task}, seed {result.seed}, {size}")
    if test:
        _print_test(result, test)
    if result.without_labels:
        _print_without_labels(result, result.without_labels)
    if variant := result.variant:
        stdout.print(f"Variant: {variant}.")

    choice = f"Selected by {selection.validator} at step {selection.step}"
    if selection.uses_target_labels and not test:
        choice += " (uses target labels)"
    if selection.step == 0 and not result.labels_trained:
        choice += ": the source-only model won, so nothing was adapted"
    if result.labels_trained:
        choice += f", and it then learned from {result.labels_trained} target labels"
    stdout.print(f"{choice}.")
    if result.protocol == "standard" and (oracle := result.oracle):
        stdout.print(f"With target labels, step {oracle.step} would win: {oracle.score:.1%}.")
    for sentence in _reasons(result):
        stdout.print(sentence)
    for warning in _warnings(result):
        stdout.print(f"Warning: {warning}", style="yellow")
    stdout.print(f"Run folder: {folder.path}\n")


def print_classes(scores: Scores, title: str, rest: str) -> None:
    """`rest` says where the figures are that a long table leaves out."""
    table = _table(title, "images", "predicted", "precision", "recall")
    shown = _excerpt(scores.classes, lambda own: (not own.n, own.recall, -own.n - own.predicted))
    for name, own in shown.items():
        shares = ("" if own[key] is None else f"{own[key]:.1%}" for key in ("precision", "recall"))
        table.add_row(name, str(own.n), str(own.predicted), *shares)
    stdout.print(table)
    if len(shown) < (count := len(scores.classes)):
        stdout.print(f"These are the {EXCERPT} of {count:,} classes with the lowest recall. {rest}")


def _excerpt(classes: Mapping[str, T], rank: Callable[[T], Any]) -> Mapping[str, T]:
    """All of a few classes, and of many those that rank first."""
    if len(classes) <= LISTED_IN_FULL:
        return classes
    return dict(sorted(classes.items(), key=lambda pair: rank(pair[1]))[:EXCERPT])


def _print_test(result: Result, test: Scores) -> None:
    mark = " (uses target labels)" if result.selection.uses_target_labels else ""
    rows = [(result.method + mark, test)]
    if result.baseline and result.method != "source_only":
        baseline = "source-only" if result.family == "adaptation" else "teacher"
        rows.insert(0, (baseline, result.baseline))
    columns = {"accuracy": "accuracy", "macro_accuracy": "macro accuracy"}
    if result.own_data:
        columns["macro_f1"] = "macro F1"
    if has_groups := "groups" in test:
        columns["worst_group_accuracy"] = "worst group"
    table = _table("model", *columns.values())
    for name, scores in rows:
        table.add_row(name, *(f"{scores[key]:.1%}" for key in columns))
    stdout.print(table)
    if has_groups:  # Some papers average over the environments, which hides a failure on the test.
        _print_each("Test groups", {name: g.accuracy for name, g in test.groups.items()})
        _print_each(
            "Training domains",
            {k: v for k, v in result.validation.items() if k in result.source},
        )


def _print_without_labels(result: Result, seen: WithoutLabels) -> None:
    test, scores = result.test, result.test or result.source_validation
    assert scores
    stdout.print()
    print_classes(scores, "on the test" if test else "on source validation", "result.json has all.")
    table = _table("share of images", "source", "target, predicted")
    shown = _excerpt(seen.classes, lambda own: -abs(own.predicted_share - own.source_share))
    for name, own in shown.items():
        table.add_row(name, f"{own.source_share:.1%}", f"{own.predicted_share:.1%}")
    stdout.print()
    stdout.print(table)
    if len(shown) < len(seen.classes):
        stdout.print(f"These are the {EXCERPT} classes whose shares differ most.")
    if result.family == "distillation" and result.method != "erm":
        stdout.print(f"It agrees with its teacher on {seen.baseline_agreement:.1%} of the target.")
    if test:
        print_interval(test)
    else:
        stdout.print(_estimate(seen))


def print_interval(scores: Scores) -> None:
    ends = " to ".join(f"{each:.1%}" for each in scores.accuracy_interval)
    stdout.print(
        f"If these {scores.n} images are a random sample, the accuracy is {ends} (95% interval)."
    )


def _estimate(seen: WithoutLabels) -> str:
    if seen.accuracy_range:
        low, high = seen.accuracy_range
        said = f"Estimated target accuracy: {low:.0%} to {high:.0%}."
    else:
        said = f"No estimate of target accuracy: {NO_RANGE[seen.no_range or 'unmeasured']}."
    return f"{said} To measure it, label the images of shiftlab suggest --random."


def _adapts(result: Result) -> bool:
    return result.family == "adaptation" and result.method != "source_only"


def _answers(result: Result) -> Answers:
    """How the model's answers on the target compare with its baseline's, where that is known."""
    return result.without_labels or result.target_answers or Answers()


def _reasons(result: Result) -> Iterator[str]:
    if "skewed" not in (seen := _answers(result)):
        return
    if _adapts(result) and (result.selection.step or result.labels_trained):
        changed = 1 - seen.baseline_agreement
        yield f"It changed {changed:.1%} of the source-only model's answers on the target."
    if not (seen.collapsed or seen.evened_out):  # Then the warning gives both readings.
        verdict = "looks skewed" if seen.skewed else "does not look skewed"
        in_use = f"{seen.classes_in_use:.1f} of its {len(result.classes)} classes"
        yield f"The target {verdict}: the model in effect uses {in_use}."
        if seen.skewed:
            yield "If you know that it is not, then the model is biased towards some classes."


def _warnings(result: Result) -> Iterator[str]:
    seen, test = _answers(result), result.test
    baseline = "source-only model" if result.family == "adaptation" else "teacher"
    if "skewed" in seen:
        uses = (
            f"the model in effect uses {seen.classes_in_use:.1f} of its "
            f"{len(result.classes)} classes on the target, and the {baseline} "
            f"{seen.baseline_classes_in_use:.1f}."
        )
        if seen.collapsed:
            yield f"{uses} Unless the target really is that skewed, the predictions have collapsed."
        if seen.evened_out:
            yield (
                f"{uses} Either the {baseline} was biased, or the target is skewed and the "
                "predictions were wrongly evened out. Check a few images of the classes that grew."
            )
    own = result.without_labels
    if own and (own.unknown_share or 0) > (own.false_alarms or 0) + MANY_UNKNOWN:
        yield (
            f"{own.unknown_share:.0%} of the target's images lie far from every labeled class, and "
            f"predict flags them. Up to {own.false_alarms:.0%} of the source's do. They show "
            "classes that the source lacks, or a strong shift."
        )
    if _adapts(result) and result.without_labels:
        if result.selection.step == 0 and not result.labels_trained:
            yield "adaptation did not beat source-only, so this is the source-only model."
        elif test and result.baseline and test.macro_f1 < result.baseline.macro_f1:
            yield "adaptation did not beat source-only on the test images."


def _table(names: str, *figures: str) -> Table:
    columns = Column(names, overflow="fold"), *(Column(each, justify="right") for each in figures)
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _print_each(title: str, accuracies: dict[str, float]) -> None:
    if accuracies:
        stdout.print(f"{title}: {', '.join(f'{k} {v:.1%}' for k, v in accuracies.items())}.")


def print_search_summary(folder: RunFolder, result: Result) -> None:
    search = result.search
    table = Table("method", "its best trial", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("step", justify="right")
    for name, best in search.best.items():
        table.add_row(name, best.trial, str(best.step))
    lost = f"; diverged: {search.diverged}" if search.diverged else ""
    stdout.print(f"\nTrials of each method: {search.trials}{lost}.")
    stdout.print(table)
    stdout.print(f"Selected among all: {search.selected}, with its settings in best.yaml.")
    print_summary(folder, result)
