"""The `shiftlab` command. Nothing heavy is imported before it is needed."""

import argparse
import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from shiftlab.cli.option_types import check_first_word
from shiftlab.config.environment import load_environment
from shiftlab.console import complain
from shiftlab.errors import ShiftlabError

COMMANDS = {
    "train": "adapt or distil a model; takes Hydra overrides such as method=dann",
    "search": "try many settings, and choose one model without target labels",
    "report": "turn folders of runs and searches into tables, plots and one page",
    "suggest": "choose a few target images to label, as a CSV and a page",
    "predict": "label a folder of images with a run's model, into a CSV",
    "evaluate": "score a run's model on labeled images, class by class",
    "export": "write a run's model as ONNX or for torch.export",
    "analyze": "CKA, Grad-CAM and embeddings of runs; a dataset's kind of shift",
    "data": "list, check or download datasets, and download pretrained weights",
}


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # The process is this command's alone.
        _collect_less(arguments := sys.argv[1:])
    arguments = list(arguments)
    try:
        command = _parse_command(arguments[:1])
        # Pillow warns from half of the size that it refuses, and phones take such photos.
        warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")
        load_environment()
        return import_module(f"shiftlab.cli.{command}").main(arguments[1:])
    except (ShiftlabError, OSError) as error:
        complain(str(error))
        return 1
    except KeyboardInterrupt:
        return 130


def _collect_less(words: Sequence[str]) -> None:
    """Python walks torch's million objects again and again, and once more as it ends."""
    atexit.register(gc.freeze)
    if words and words[0] in ("predict", "evaluate", "export"):  # which hold one model throughout
        gc.set_threshold(200_000)


def _parse_command(words: Sequence[str]) -> str:
    check_first_word(words, "command", COMMANDS)
    parser = argparse.ArgumentParser(
        prog="shiftlab", description="Image classifiers that hold up under distribution shift."
    )
    parser.add_argument("--version", action="version", version=version("shiftlab"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser.parse_args(words).command
