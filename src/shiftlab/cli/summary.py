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
    table.add_column("accuracy", justify="right")
    table.add_column("macro accuracy", justify="right")
    for name, scores in rows:
        table.add_row(name, f"{scores['accuracy']:.1%}", f"{scores['macro_accuracy']:.1%}")
    stdout.print(table)

    choice = f"Selected by {selection['validator']} at step {selection['step']}"
    if selection["step"] == 0:
        choice += ": the source-only model won, so nothing was adapted"
    stdout.print(f"{choice}.")
    if result["protocol"] == "standard" and (oracle := result["oracle"]):
        stdout.print(f"With target labels, step {oracle['step']} would win: {oracle['score']:.1%}.")
    stdout.print(f"Run folder: {folder.path}\n")
