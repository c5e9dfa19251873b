"""`shiftlab predict`: a CSV row per image."""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from shiftlab.cli.option_types import path
from shiftlab.cli.saved_model import parser_for, reading_images
from shiftlab.console import progress, say
from shiftlab.errors import UserError, some
from shiftlab.outputs import Output
from shiftlab.spreadsheets import FLAGS, path_cell, to_cell

COLUMNS = "path", "label", "confidence", "unknown"


def main(words: list[str]) -> int:
    parser = parser_for("predict", "Write each image's label, confidence and unknown flag.", True)
    parser.add_argument(
        "images", nargs="+", type=path, metavar="IMAGES", help="folders, CSVs or image files"
    )
    parser.add_argument("--out", type=path, metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--probabilities", action="store_true", help="add a column p_<class> for every class"
    )
    arguments = parser.parse_intermixed_args(words)
    if missing := [each for each in arguments.images if not each.exists()]:
        raise UserError(f"{missing[0]} does not exist.")
    out = arguments.out and Output(arguments.out, "predict", arguments.force)
    if out:
        out.check()

    # A table's paths start from its own folder, and standard output may end up in any.
    is_here = arguments.out and arguments.out.parent.resolve() == Path.cwd().resolve()
    start = Path() if is_here else Path.cwd()

    with (
        reading_images(arguments) as (model, skip),
        _written(out) as file,
        progress("Predicting", total=None, bar=bool(arguments.out)) as report,
    ):
        writer, count, flagged = csv.writer(file), 0, 0
        classes = model.classes if arguments.probabilities else ()
        for count, each in enumerate(model.stream(arguments.images, skip), start=1):
            if count == 1:
                writer.writerow([*COLUMNS, *(f"p_{name}" for name in classes)])
            assert each.path
            answer = to_cell(each.label), f"{each.confidence:.6f}", FLAGS[each.unknown]
            shares = (f"{each.probabilities[name]:.6f}" for name in classes)
            writer.writerow([path_cell(start / each.path), *answer, *shares])
            flagged += bool(each.unknown)
            report(count)
        if not count:
            raise UserError(f"Found no readable images in {some(arguments.images)}.")
    if arguments.out:
        say(f"Images predicted: {count:,}, in {arguments.out}")
    if flagged and (familiar := model.trust.familiar):
        say(
            f"Flagged as unknown: {flagged:,}. Of images like the source's, up to "
            f"{familiar.false_alarms:.0%} are flagged wrongly."
        )
    return 0


@contextmanager
def _written(out: Output | None) -> Iterator[TextIO]:
    if out is None:
        yield sys.stdout
        return
    with (
        out.writing() as partial,
        partial.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        yield file
