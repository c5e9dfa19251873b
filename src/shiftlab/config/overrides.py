"""From the words that the user typed to words that Hydra reads the same way."""

import json
import os.path
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from shiftlab.config.implied import implied_by
from shiftlab.config.trunks import LOCAL_DIR
from shiftlab.errors import UserError
from shiftlab.text_files import decode

PATH_KEYS = (
    *("out", "log_dir", "teacher.run", "search.start_from", "validator.fit_on"),
    *("data.root", "data.source", "data.target", "data.val", "data.labels"),
    *("model.weights", "teacher.weights"),
)
NOTHING = {
    "logger=null": "logger=none",
    "callbacks=null": "callbacks=[]",
    "callbacks=none": "callbacks=[]",
}
DOMAIN_KEYS = "data.source", "data.target"  # They may also be names, lists or Hydra's functions.
Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Request:
    """What a command or a call asks for."""

    overrides: list[str]
    config_dir: Path | None = None  # with further groups, and their code
    config_path: Path | None = None  # a run whose saved config takes the place of conf/
    multirun: bool = False


def request_of(
    words: Sequence[str],
    *,
    config_dir: Place | None = None,
    config_path: Place | None = None,
    settings: Place | None = None,
    multirun: bool = False,
) -> Request:
    """`settings` names a search, whose best settings come before the words."""
    if odd := [word for word in words if not isinstance(word, str)]:
        raise UserError(
            f"Overrides are strings such as 'method=mcc', not a {type(odd[0]).__name__}."
        )
    overrides = [_with_quoted_path(_as_hydra_spells_it(word), multirun) for word in words]
    if saved := _absolute(settings):
        given = set(map(key_of, overrides))
        given |= {key.replace("epochs", "steps") for key in given if key.endswith("epochs")}
        overrides[:0] = [word for word in _saved_overrides(saved) if key_of(word) not in given]
    if not config_path:
        overrides += [as_override(*each) for each in implied_by(_values(overrides)).items()]
    return Request(overrides, _absolute(config_dir), _absolute(config_path), multirun)


def _values(overrides: list[str]) -> dict[str, str | None]:
    """By key. A quoted text is unquoted, and a sweep has no one value."""
    values: dict[str, str | None] = dict.fromkeys(map(key_of, overrides))
    for override in overrides:
        if key_of(override) in ("teacher.run", "data", "data.val"):
            with suppress(HydraException):  # It is explained when the config is composed.
                value = OverridesParser.create().parse_override(override).value()
                values[key_of(override)] = value if isinstance(value, str) else None
    return values


def key_of(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def as_override(key: str, value: object) -> str:
    return f"{key}={_spelled(value)}"


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    return _word(value) if isinstance(value, str) else json.dumps(value)


def _saved_overrides(path: Path) -> list[str]:
    """From a search's best.yaml, or its folder."""
    path = path / "best.yaml" if path.is_dir() else path
    try:
        words = yaml.safe_load(decode(path).text)
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read the settings in {path}: {error}") from error
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise UserError(f"{path} must be a list of overrides, with lines such as '- method=mcc'.")
    return [_with_quoted_path(_as_hydra_spells_it(word), multirun=False) for word in words]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _absolute(place: Place | None) -> Path | None:
    return Path(place).expanduser().absolute() if place else None


def _as_hydra_spells_it(override: str) -> str:
    if override in NOTHING:
        return NOTHING[override]
    return re.sub(
        r"^pretrain\.(optimizer|scheduler|augment|validator|objective)=", r"\1@\g<0>", override
    )


def _with_quoted_path(override: str, multirun: bool) -> str:
    """Unquoted, Hydra rejects a path with é, = or ~ in it, and reads 2024_01 as a number."""
    key, _, value = override.partition("=")
    if key in ("model.name", "teacher.name") and value.startswith(LOCAL_DIR):
        return f"{key}={','.join(map(quoted, value.split(',') if multirun else [value]))}"
    if key not in PATH_KEYS or value in ("", "null"):
        return override
    if os.path.lexists(os.path.expanduser(value)):  # noqa: PTH111
        return f"{key}={_path_word(value)}"
    if value[0] in "'\"" or (key in DOMAIN_KEYS and re.fullmatch(r"\w+\(.*\)|\[.*['\"].*", value)):
        return override
    if key in DOMAIN_KEYS and value[0] == "[":
        return f"{key}=" + re.sub(r"[^\[\],]+", lambda item: _path_word(item[0].strip()), value)
    paths = value.split(",") if multirun or key in DOMAIN_KEYS else [value]
    return f"{key}={','.join(map(_path_word, paths))}"


def _path_word(text: str) -> str:
    return _word(os.path.expanduser(text))  # noqa: PTH111


def _word(text: str) -> str:
    is_plain = re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z][\w/-]*", text, re.ASCII | re.I)
    return text if is_plain else quoted(text)
