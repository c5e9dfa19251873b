"""How well the flag finds the classes that the source lacks, on Office-31's six tasks.

python -m benchmarks.unknown_classes WORK

A quarter of the classes is left out of the source. The search adapts on the whole target.
"""

import shutil
import sys
from pathlib import Path
from statistics import fmean

import shiftlab
from benchmarks.each_task import Row, append_row, run, search
from benchmarks.own_tasks import DOMAINS, Task, lay_out
from shiftlab.seeding import some_rows

NAMES = DOMAINS["office31"].values()
TASKS = [Task("office31", a, b, "natural") for a in NAMES for b in NAMES if a != b]
COLUMNS = "auroc", "flagged", "false_alarms", "said_in_summary"


def measure(task: Task, folder: Path, root: Path | None, overrides: list[str]) -> Row:
    truth = lay_out(task, folder, root)
    classes = sorted((folder / "labeled").iterdir())
    for number in some_rows(len(classes), round(len(classes) / 4), "left out"):
        shutil.rmtree(classes[number])
    seen = search(folder, overrides).without_labels
    (file := folder / "truth.csv").unlink(missing_ok=True)
    for image in sorted((folder / "unlabeled").iterdir()):
        append_row(file, {"path": image, "label": truth[int(image.stem)]})
    scores = shiftlab.load(folder / "search").evaluate(file)
    figures = scores.unknown.auroc, scores.unknown.flagged, scores.false_alarms, seen.unknown_share
    return dict(zip(COLUMNS, figures, strict=True))


def tables(rows: list[Row]) -> str:
    mean = {"task": "mean"} | {key: fmean(float(row[key]) for row in rows) for key in COLUMNS}
    lines = [
        "| Task | AUROC | Unknown, flagged | Known, flagged | All, flagged |",
        "|---" * 5 + "|",
    ]
    for row in (*rows, mean):
        lines += [f"| {row['task']} | {' | '.join(f'{float(row[k]):.2f}' for k in COLUMNS)} |"]
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:], TASKS, measure, tables))
