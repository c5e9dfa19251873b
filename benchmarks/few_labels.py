"""What thirty labels gain, and whether the estimated range and the confidence are honest.

python -m benchmarks.few_labels WORK --image-size 112 --jobs 2

On each task it runs three searches: without labels, with suggested ones and with random ones. The
dataset's own labels stand in for a person's. On digits it runs only the first.
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean, median

import shiftlab
from benchmarks.each_task import Row, append_row, read_rows, run, search
from benchmarks.own_tasks import CHANGES, DIGIT_TASKS, DOMAINS, TASKS, Task, lay_out
from shiftlab.config.settings import effective
from shiftlab.deployment.evaluation import examine
from shiftlab.experiment.plan import make_plan
from shiftlab.reports.mistakes import Answer
from shiftlab.runs.folder import RunFolder
from shiftlab.seeding import some_rows
from shiftlab.training.scoring import logits_of
from shiftlab.training.trainer import find_devices

LABELS, LEAST_IMAGES = 30, 100  # A smaller target would have too few left to score.
KINDS = "none", "suggested", "random"


def measure(task: Task, folder: Path, root: Path | None, overrides: list[str]) -> Row:
    truth = lay_out(task, folder, root)
    seen = search(folder, overrides, out="none").without_labels
    paths = sorted((folder / "unlabeled").iterdir())
    asked: dict[str, list[Path]] = {"none": []}
    if task.data in DOMAINS and len(truth) >= LEAST_IMAGES:
        asked["suggested"] = suggested(folder)
        asked["random"] = [paths[row] for row in some_rows(len(paths), LABELS, task.name)]
    for kind, images in list(asked.items())[1:]:
        (file := folder / f"{kind}.csv").unlink(missing_ok=True)
        for image in images:
            append_row(file, {"path": image, "label": truth[int(image.stem)]})
        search(folder, [*overrides, f"data.labels={file}"], out=kind)

    answers, classes = answers_of(folder, list(asked), truth)
    on_all = examine(answers["none"], classes, 0).scores
    low, high = seen.accuracy_range or ("", "")
    row = {"data": task.data, "shares": task.shares, "accuracy": on_all.accuracy}
    row |= {"low": low, "high": high, "error_on_all": on_all.calibration_error}
    row |= {f"{name}_{kind}": "" for kind in KINDS for name in ("quality", "error")}
    labeled = {image for images in asked.values() for image in images}
    for kind, own in answers.items():
        scores = examine([each for each in own if each.path not in labeled], classes, 0).scores
        row[f"quality_{kind}"] = (scores.accuracy + scores.macro_accuracy) / 2
        row[f"error_{kind}"] = scores.calibration_error
    return row


def suggested(folder: Path) -> list[Path]:
    (file := folder / "to-label.csv").unlink(missing_ok=True)
    with redirect_stdout(sys.stderr):
        shiftlab.command(f"suggest '{folder / 'none'}' --count {LABELS} --out '{file}'")
    return [Path(row["path"]) for row in read_rows(file)]


def answers_of(
    folder: Path, kinds: list[str], truth: list[str]
) -> tuple[dict[str, list[Answer]], tuple[str, ...]]:
    """Of each saved model on the whole target, from the features that the search has cached."""
    plan = make_plan(effective(RunFolder(folder / "none").read_config()))
    (part,), classes = plan.run.task.target_train, plan.run.task.classes
    device, answers = find_devices(plan.settings.trainer)[0], {}
    for kind in kinds:
        model = shiftlab.load(folder / kind)
        (logits,) = logits_of(model.net, [part], device, "domain")
        confidences, labels = (logits / model.trust.temperature).softmax(dim=1).max(dim=1)
        answers[kind] = [
            Answer(path, truth[int(path.stem)], classes[label], confidence, None, None)
            for path, label, confidence in zip(
                part.images.paths, labels.tolist(), confidences.tolist(), strict=True
            )
        ]
    return answers, classes


def tables(rows: list[Row]) -> str:
    lines = ["| Tasks | Count | With a range | Held | Median width | Calibration error |"]
    lines += ["|---" * 6 + "|"]
    for name in dict.fromkeys(map(group_of, rows)):
        own = [row for row in rows if group_of(row) == name]
        ranges = [points(row, "low", "accuracy", "high") for row in own if row["low"]]
        held = sum(low <= accuracy <= high for low, accuracy, high in ranges)
        width = f"{median(high - low for low, _, high in ranges):.1f}" if ranges else ""
        error = fmean(points(row, "error_on_all")[0] for row in own)
        lines += [f"| {name} | {len(own)} | {len(ranges)} | {held} | {width} | {error:.1f} |"]
    lines += ["", "| Labels | Mean gain | Median gain | Worst change | Calibration error |"]
    lines += ["|---" * 5 + "|"]
    for kind in KINDS if (rows := [row for row in rows if row["quality_random"]]) else ():
        pairs = (points(row, "quality_none", f"quality_{kind}") for row in rows)
        gains = [after - before for before, after in pairs]
        error = fmean(points(row, f"error_{kind}")[0] for row in rows)
        changes = " | ".join(f"{each(gains):+.1f}" for each in (fmean, median, min))
        lines += [f"| {kind} | {changes} | {error:.1f} |"]
    return "\n".join(lines)


def group_of(row: Row) -> str:
    if row["shares"] in CHANGES:
        return "changed digits"
    return row["data"] if row["data"] in DOMAINS else "digits"


def points(row: Row, *columns: str) -> list[float]:
    return [100 * float(row[column]) for column in columns]


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:], [*TASKS, *DIGIT_TASKS], measure, tables))
