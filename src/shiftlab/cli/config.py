"""The conf/ folder, and plain answers when the overrides do not fit it."""

import re
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf

from shiftlab.cli.arguments import Arguments
from shiftlab.cli.settings import flatten
from shiftlab.errors import UserError, unknown_name

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries its own copy; a checkout reads the live one.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"


def options(group: str, config_dir: Path | None = None) -> list[str]:
    folders = [CONF, config_dir] if config_dir else [CONF]
    names = {path.stem for folder in folders for path in (folder / group).glob("*.yaml")}
    return sorted(name for name in names if not name.startswith("_"))


def register_resolvers() -> None:
    def register(name: str, function: Any) -> None:
        OmegaConf.register_new_resolver(name, function, replace=True)

    register("if", lambda condition, then, otherwise: then if condition else otherwise)
    register("or", lambda value, fallback: value or fallback)
    register("options", lambda group: " ".join(options(group)))


def check_choices(arguments: Arguments) -> None:
    """Refuse what Hydra accepts: a shared base as a choice, and a shadowed file of one's own."""
    for override in arguments.overrides:
        group, _, values = override.lstrip("+").partition("=")
        for value in values.split(","):
            if value.startswith("_") and (CONF / group).is_dir():
                raise unknown_name(group, value, options(group, arguments.config_dir))
    for path in arguments.config_dir.glob("*/*.yaml") if arguments.config_dir else []:
        if (CONF / path.parent.name / path.name).exists():
            raise UserError(f"{path} would be ignored for the built-in {path.stem}. Rename it.")


def explain(error: HydraException, arguments: Arguments) -> UserError:
    message = str(error).partition("Config search path:")[0].strip()
    if isinstance(error, MissingConfigException) and "/" in (error.missing_cfg_file or ""):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group.startswith("recipe/"):
            group, name = "protocol", group.removeprefix("recipe/")
        if valid := options(group, arguments.config_dir):
            return unknown_name(group, name, valid)
    if match := re.match(r"Could not override '([^']+)'", message):
        return _unknown_key(match[1], arguments)
    if "Ambiguous value" in message:
        return UserError(f"{message.splitlines()[0]}. Add -m to sweep, or write a list as [a,b].")
    if "grammar" in message or "override" in message:
        return UserError(f"{message}\nWrite key=value, and quote odd values: 'key=\"a,b\"'.")
    return UserError(message)


def _unknown_key(key: str, arguments: Arguments) -> UserError:
    pairs = [override.partition("=")[::2] for override in arguments.overrides]
    choices = [
        f"{group}={values.split(',')[0]}"
        for group, values in pairs
        if group != key and "." not in group and (CONF / group).is_dir()
    ]
    if arguments.config_dir:
        choices.append(f"hydra.searchpath=['file://{arguments.config_dir}']")
    with initialize_config_dir(str(CONF), version_base="1.3"):
        values: Any = OmegaConf.to_container(compose("config", choices))
    keys = {*values, *flatten(values)}
    if key.partition(".")[0] == "teacher" and "teacher" not in keys:
        return UserError(f"Only distillation has a teacher. Choose such a method, or drop {key}.")
    if key in keys:
        return UserError(f"Not every job of the sweep has the setting '{key}'. Sweep them apart.")
    return unknown_name("setting", key, keys)
