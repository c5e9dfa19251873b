"""Whether the default search on one's own folders does harm, whatever the target's class shares.

python -m benchmarks.label_shift WORK --image-size 112 --jobs 2

It lays each task out in WORK as a labeled and an unlabeled folder, runs `shiftlab search` on them,
and scores its pick and the source-only model on all of the target. The same command resumes.
"""

import sys
from pathlib import Path
from statistics import fmean

from benchmarks.each_task import Row, run, search
from benchmarks.own_tasks import PAIRS, TASKS, Task, lay_out
from shiftlab.config.settings import effective
from shiftlab.experiment.plan import make_plan
from shiftlab.runs.folder import RunFolder

METRICS = "accuracy", "macro_accuracy"


def scores_on_target(search: Path, target: list[str]) -> Row:
    """Of the two saved models, on the features that the search has cached."""
    import torch  # which only the workers need

    from shiftlab.models.files import load_model
    from shiftlab.training.scoring import predict, scores
    from shiftlab.training.trainer import find_devices

    folder = RunFolder(search)
    plan = make_plan(effective(folder.read_config()))
    (part,), classes = plan.run.task.target_train, plan.run.task.classes
    names = [target[int(part.images.paths[row].stem)] for row in part.rows]
    assert len(names) == len(target)
    labels, row = torch.tensor([classes.index(name) for name in names]), {}
    device = find_devices(plan.settings.trainer)[0]
    start = plan.pretraining.cache(folder.read_result().arithmetic)
    for name, model in (("source_only", start.model), ("selected", folder.model)):
        found = scores(predict(load_model(model), [part], device, "domain"), labels, classes)
        row |= {f"{name}_{metric}": 100 * found[metric] for metric in METRICS}
    return row


def measure(task: Task, folder: Path, root: Path | None, overrides: list[str]) -> Row:
    target = lay_out(task, folder, root)
    result = search(folder, overrides)
    step = result.selection.step
    row = {"shares": task.shares, "images": len(target)}
    row |= {"pick": result.method if step else "source_only", "step": step}
    return row | scores_on_target(folder / "search", target)


def quality(row: Row, model: str) -> float:
    return fmean(float(row[f"{model}_{metric}"]) for metric in METRICS)


def gain(row: Row) -> float:
    return quality(row, "selected") - quality(row, "source_only")


def tables(rows: list[Row]) -> str:
    lines = ["| Task | Images | Source-only | Selected | Change | Pick |", "|---" * 6 + "|"]
    for row in rows:
        both = f"{quality(row, 'source_only'):.1f} | {quality(row, 'selected'):.1f}"
        lines += [
            f"| {row['task']} | {row['images']} | {both} | {gain(row):+.1f} | {row['pick']} |"
        ]
    lines += ["", "| Class shares | Tasks | Mean gain | Worst change |", "|---" * 4 + "|"]
    for shares in (*PAIRS, "all"):
        if gains := [gain(row) for row in rows if shares in (row["shares"], "all")]:
            lines += [f"| {shares} | {len(gains)} | {fmean(gains):+.1f} | {min(gains):+.1f} |"]
    return "\n".join(lines)


def main(words: list[str]) -> int:
    return run(words, TASKS, measure, tables)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
