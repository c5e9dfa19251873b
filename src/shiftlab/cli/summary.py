"""What a job prints when it ends."""

from rich import box
from rich.table import Table

from shiftlab.console import stdout
from shiftlab.runs.folder import Result, RunFolder


def print_summary(folder: RunFolder, result: Result) -> None:
    selection, test = result["selection"], result["test"]
    task = f"{', '.join(result['source'])} to {result['target']}"
    stdout.print(f"\n{result['data']}: {task}, seed {result['seed']}, {test['n']} test images")

    mark = " (uses target labels)" if selection["uses_target_labels"] else ""
    rows = [(result["method"] + mark, test)]
    if result["baseline"] and result["method"] != "source_only":
        baseline = "source-only" if result["family"] == "adaptation" else "teacher"
        rows.insert(0, (baseline, result["baseline"]))
    table = Table("model", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    columns = {"accuracy": "accuracy", "macro_accuracy": "macro accuracy"}
    if has_groups := "groups" in test:
        columns["worst_group_accuracy"] = "worst group"
    for heading in columns.values():
        table.add_column(heading, justify="right")
    for name, scores in rows:
        table.add_row(name, *(f"{scores[key]:.1%}" for key in columns))
    stdout.print(table)
    if has_groups:  # Some papers average over the environments, which hides a failure on the test.
        _print_each("Test groups", {name: g["accuracy"] for name, g in test["groups"].items()})
        _print_each(
            "Training domains",
            {k: v for k, v in result["validation"].items() if k in result["source"]},
        )
    if variant := result["variant"]:
        stdout.print(f"Variant: {variant}.")

    choice = f"Selected by {selection['validator']} at step {selection['step']}"
    if selection["step"] == 0:
        choice += ": the source-only model won, so nothing was adapted"
    stdout.print(f"{choice}.")
    if result["protocol"] == "standard" and (oracle := result["oracle"]):
        stdout.print(f"With target labels, step {oracle['step']} would win: {oracle['score']:.1%}.")
    stdout.print(f"Run folder: {folder.path}\n")


def _print_each(title: str, accuracies: dict[str, float]) -> None:
    if accuracies:
        stdout.print(f"{title}: {', '.join(f'{k} {v:.1%}' for k, v in accuracies.items())}.")


def print_search_summary(folder: RunFolder, result: Result) -> None:
    search = result["search"]
    table = Table("method", "its best trial", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("step", justify="right")
    for name, best in search["best"].items():
        table.add_row(name, best["trial"], str(best["step"]))
    lost = f"; diverged: {search['diverged']}" if search["diverged"] else ""
    stdout.print(f"\nTrials of each method: {search['trials']}{lost}.")
    stdout.print(table)
    stdout.print(f"Selected among all: {search['selected']}, with its settings in best.yaml.")
    print_summary(folder, result)
