"""From the words that the user typed to words that Hydra reads the same way."""

import argparse
import json
import os.path
import re
from dataclasses import dataclass
from pathlib import Path

import yaml
from hydra.core.override_parser.types import Quote, QuotedString

from shiftlab.errors import UserError

PATH_KEYS = "out", "log_dir", "data.root", "teacher.run", "search.start_from", "validator.fit_on"


@dataclass(frozen=True)
class Arguments:
    overrides: list[str]
    flags: list[str]  # passed on to Hydra
    multirun: bool
    dry_run: bool
    config_dir: Path | None
    config_path: Path | None

    def for_hydra(self) -> list[str]:
        folders = {"--config-dir": self.config_dir, "--config-path": self.config_path}
        flags = [f"{flag}={folder}" for flag, folder in folders.items() if folder]
        return [*self.overrides, *self.flags, *flags, *["--multirun"] * self.multirun]


def parse_arguments(words: list[str]) -> Arguments:
    """Unlike Hydra's parser, this one allows flags between the overrides."""
    parser = argparse.ArgumentParser(prog="shiftlab train", add_help=False, allow_abbrev=False)
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("--config-dir", "-cd", type=_folder)
    parser.add_argument("--config-path", "-cp", type=_folder)
    parser.add_argument("--settings", type=_folder)
    known, rest = parser.parse_known_args(words)

    overrides: list[str] = []
    flags: list[str] = []
    for word in rest:
        if word.startswith("-") or ("=" not in word and not word.startswith("~") and flags):
            flags.append(word)
        else:
            overrides.append(_with_quoted_path(_as_hydra_spells_it(word), known.multirun))
    if saved := vars(known).pop("settings"):
        given = set(map(key_of, overrides))
        given |= {key.replace("epochs", "steps") for key in given if key.endswith("epochs")}
        overrides = [
            word for word in _saved_overrides(saved) if key_of(word) not in given
        ] + overrides
    keys = {override.partition("=")[0] for override in overrides}
    for stage in ("", "pretrain."):  # Epochs that the user gives replace the recipe's steps.
        if f"{stage}epochs" in keys and f"{stage}steps" not in keys:
            overrides.append(f"{stage}steps=null")
    return Arguments(overrides, flags, **vars(known))


def key_of(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def as_override(key: str, value: object) -> str:
    return f"{key}={quoted(value) if isinstance(value, str) else json.dumps(value)}"


def _saved_overrides(path: Path) -> list[str]:
    """From a search's best.yaml, or its folder."""
    path = path / "best.yaml" if path.is_dir() else path
    try:
        words = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read the settings in {path}: {error}") from error
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise UserError(f"{path} must be a list of overrides, with lines such as '- method=mcc'.")
    return [_with_quoted_path(_as_hydra_spells_it(word), multirun=False) for word in words]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _folder(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _as_hydra_spells_it(override: str) -> str:
    if override == "logger=null":
        return "logger=none"
    return re.sub(
        r"^pretrain\.(optimizer|scheduler|augment|validator|objective)=", r"\1@\g<0>", override
    )


def _with_quoted_path(override: str, multirun: bool) -> str:
    """Unquoted, Hydra rejects a path with é, = or ~ in it, and reads 2024_01 as a number."""
    key, _, value = override.partition("=")
    if key not in PATH_KEYS or value in ("", "null") or value[0] in "'\"":
        return override
    is_sweep = multirun and not Path(value).expanduser().exists()
    paths = value.split(",") if is_sweep else [value]
    return f"{key}={','.join(quoted(os.path.expanduser(path)) for path in paths)}"  # noqa: PTH111
