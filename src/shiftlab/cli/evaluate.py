"""`shiftlab evaluate`: a saved model's scores on labeled images."""

import json
from pathlib import Path

from shiftlab.cli.option_types import path
from shiftlab.cli.saved_model import parser_for, reading_images
from shiftlab.cli.summary import print_classes, print_interval
from shiftlab.console import stdout
from shiftlab.outputs import Output
from shiftlab.reports.output import OutputFolder
from shiftlab.runs.folder import RunFolder
from shiftlab.runs.result import Evaluation


def main(words: list[str]) -> int:
    parser = parser_for("evaluate", "Accuracy, and each class's precision and recall.", True)
    parser.add_argument("labeled", type=path, metavar="LABELED", help="class folders, or a CSV")
    parser.add_argument("--out", type=path, metavar="FILE", help="also write the figures as JSON")
    parser.add_argument(
        "--report", type=path, metavar="DIR", help="also write a page of the mistakes, and a CSV"
    )
    arguments = parser.parse_args(words)
    out = arguments.out and Output(arguments.out, "evaluate", arguments.force)
    folder = arguments.report
    report = folder and OutputFolder(folder, "evaluate report", arguments.force, "--report")
    if out:
        out.check()
    if report:
        report.check(["index.html", "mistakes.csv"])
    with reading_images(arguments) as (model, skip):
        answers, scores = model.examine(arguments.labeled, skip)

    _print(scores, _trained_on(RunFolder(arguments.run), [each.path for each in answers]))
    if out:
        out.write(f"{json.dumps(scores, indent=2, ensure_ascii=False)}\n".encode())
    if report:
        from shiftlab.reports.mistakes_page import render  # imports matplotlib and pandas

        report.write(render(answers, scores, model.preprocessing.reading))
        stdout.print(f"Report: {report.path / 'index.html'}")
    return 0


def _trained_on(run: RunFolder, images: list[Path]) -> int:
    """How many of them are of the run's data.labels. A model file alone cannot tell."""
    from shiftlab.runs.image_uses import labeled_paths

    result = run.read_result() if run.images.is_file() else None
    labeled = labeled_paths(run) if result and result.labels_digest else ()
    return sum(each.resolve() in labeled for each in images) if labeled else 0


def _print(scores: Evaluation, trained_on: int) -> None:
    print_classes(scores, "class", "--out FILE writes all.")
    stdout.print(
        f"\n{scores.n} images: accuracy {scores.accuracy:.1%}, "
        f"macro accuracy {scores.macro_accuracy:.1%}, macro F1 {scores.macro_f1:.1%}."
    )
    if trained_on:
        stdout.print(
            f"Warning: the model learned the labels of {trained_on} of these images, so this is no "
            "test. For one, label the images of shiftlab suggest --random.",
            style="yellow",
        )
    else:
        print_interval(scores)
    stdout.print(
        f"The confidence is off by {100 * scores.calibration_error:.1f} points on average."
    )
    if scores.false_alarms is not None:
        stdout.print(f"Flagged as unknown: {scores.false_alarms:.1%} of these images.")
    if (unknown := scores.unknown) and unknown.auroc is not None:
        stdout.print(
            f"Of {unknown.n} more images, whose classes the model does not know, "
            f"{unknown.flagged:.1%} are flagged. The flag's AUROC is {unknown.auroc:.2f}."
        )
