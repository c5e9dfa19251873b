"""The `shiftlab` command. Nothing heavy is imported before it is needed."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from dotenv import dotenv_values

from shiftlab.console import complain
from shiftlab.errors import ShiftlabError, UserError, unknown_name

COMMANDS = {
    "train": "adapt or distil a model; takes Hydra overrides such as method=dann",
    "data": "list, check or download datasets, and download pretrained weights",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    try:
        command = _parse_command(arguments[:1])
        _load_environment(Path(".env"))
        return import_module(f"shiftlab.cli.{command}").main(arguments[1:])
    except ShiftlabError as error:
        complain(str(error))
        return 1
    except KeyboardInterrupt:
        return 130


def _parse_command(words: Sequence[str]) -> str:
    if words and not words[0].startswith("-") and words[0] not in COMMANDS:
        raise unknown_name("command", words[0], COMMANDS)
    parser = argparse.ArgumentParser(
        prog="shiftlab", description="Image classifiers that hold up under distribution shift."
    )
    parser.add_argument("--version", action="version", version=version("shiftlab"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser.parse_args(words).command


def _load_environment(path: Path) -> None:
    """The real environment wins, and an empty value in the file means unset."""
    try:
        values = dotenv_values(path, encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path.absolute()} is not UTF-8 text. Save it as UTF-8.") from error
    for name, value in values.items():
        if value:
            os.environ.setdefault(name, value)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
