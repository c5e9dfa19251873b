"""`shiftlab suggest`: the target images to label, as a CSV and a page."""

import argparse
import shlex
from pathlib import Path

from shiftlab.cli.option_types import add_force, count, path
from shiftlab.config.trunks import use_config_dir
from shiftlab.console import stdout
from shiftlab.deployment.locate import model_file
from shiftlab.labelling.sheet import Sheet
from shiftlab.outputs import Output
from shiftlab.runs.folder import RunFolder


def main(words: list[str]) -> int:
    arguments = _parse(words)
    run, out = RunFolder(model_file(arguments.run).parent), arguments.out
    Sheet.read(out)
    page = Output(out.with_suffix(".html"), "suggest", arguments.force)
    page.check()
    if arguments.config_dir:
        use_config_dir(arguments.config_dir)

    from shiftlab.labelling.suggest import suggest  # imports torch, which takes seconds

    added = suggest(run, out, page, arguments.count, arguments.random)
    then = f"Then repeat the search with {shlex.quote(f'data.labels={out}')} and another out=."
    if arguments.random:
        command = shlex.join(["shiftlab", "evaluate", str(arguments.run), str(out)])
        then = f"Label every one, and then run: {command}"
    stdout.print(f"Images to label: {added}, in {out}.")
    stdout.print(f"Open {page.path} in a browser, or fill in the column label. {then}")
    return 0


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="shiftlab suggest", description="Choose the target images whose labels help most."
    )
    parser.add_argument("run", type=path, metavar="RUN", help="a search or run on data=folders")
    parser.add_argument("--count", type=count, default=30, help="of images; default: 30")
    parser.add_argument(
        "--out",
        type=path,
        default=Path("to-label.csv"),
        metavar="FILE",
        help="a new CSV, or an earlier one to add to; default: to-label.csv",
    )
    parser.add_argument(
        "--random", action="store_true", help="draw them at random, to measure the accuracy"
    )
    parser.add_argument(
        "--config-dir", type=path, metavar="DIR", help="holds the code of a trunk of your own"
    )
    add_force(parser)
    return parser.parse_args(words)
