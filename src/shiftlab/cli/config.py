"""The conf/ folder, and plain answers when the overrides do not fit it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from shiftlab.cli.arguments import Arguments, quoted
from shiftlab.cli.settings import Settings, flatten
from shiftlab.errors import UserError, unknown_name

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries its own copy; a checkout reads the live one.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"

# Under these an added key reaches a constructor or a check, which refuses it if it is a typo.
EXTENSIBLE = (
    *("method.", "optimizer.", "scheduler.", "augment", "validator.", "critic.", "trainer."),
    *("logger.", "pretrain.optimizer.", "pretrain.scheduler.", "recorded.", "search.", "hydra"),
)
# No other setting was derived from these.
RERUN_KEYS = (
    *("out", "log_dir", "force", "seed", "data.root", "data.workers", "teacher.run"),
    *("logger.", "trainer.", "hydra"),
)


def options(group: str, config_dir: Path | None = None) -> list[str]:
    folders = [CONF, config_dir] if config_dir else [CONF]
    names = {path.stem for folder in folders for path in (folder / group).glob("*.yaml")}
    return sorted(name for name in names if not name.startswith("_"))


def register_resolvers() -> None:
    def register(name: str, function: Any) -> None:
        OmegaConf.register_new_resolver(name, function, replace=True)

    register("if", lambda condition, then, otherwise: then if condition else otherwise)
    register("or", lambda value, fallback: value or fallback)
    register("times", lambda a, b: float(f"{a * b:.12g}"))
    register(
        "options", lambda group: fill(" ".join(options(group)), 85).replace("\n", f"\n{'':15}")
    )


@contextmanager
def composer(arguments: Arguments) -> Iterator[Callable[[list[str]], DictConfig]]:
    """Yield a function that composes a job's config as Hydra will."""
    own = [f"hydra.searchpath=[{quoted(f'file://{arguments.config_dir}')}]"]

    def compose_job(overrides: list[str]) -> DictConfig:
        overrides = overrides + own * bool(arguments.config_dir)
        config = compose("config", overrides, return_hydra_config=True)
        HydraConfig.instance().set_config(config)
        return OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])

    with initialize_config_dir(str(arguments.config_path or CONF), version_base="1.3"):
        yield compose_job


def resolve(config: DictConfig) -> Settings:
    if config.family != config.protocol.family:
        raise UserError(
            f"protocol={config.protocol.name} is for {config.protocol.family}, and "
            f"{config.method.name} is a method of {config.family}. Leave the protocol out."
        )
    try:
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UserError(f"Cannot resolve the config: {error}") from error
    return values


def check_choices(arguments: Arguments) -> None:
    """Refuse what Hydra would accept and then ignore, or crash on."""
    for override in arguments.overrides:
        key, _, values = override.lstrip("+").partition("=")
        is_group = (CONF / key.partition("@")[0]).is_dir() and not values.startswith("{")
        for value in values.split(",") if is_group else []:
            if value.startswith("_") or value in ("", "null"):
                raise unknown_name(key, value, options(key, arguments.config_dir))
        if re.match(r"\+(?!\+)", override) and not is_group and not key.startswith(EXTENSIBLE):
            raise UserError(
                f"{override} adds a setting that nothing reads. Drop the + to change one."
            )
        if arguments.config_path and not key.startswith(RERUN_KEYS):
            raise UserError(
                f"A saved config is already resolved, so {key} cannot change with --config-path. "
                f"These can: {', '.join(RERUN_KEYS)}"
            )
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
        return UserError(
            f"{message.removeprefix('Error ')}\n"
            "Write key=value, and quote odd values: 'key=\"a,b\"'."
        )
    return UserError(message)


def _unknown_key(key: str, arguments: Arguments) -> UserError:
    pairs = [override.partition("=")[::2] for override in arguments.overrides]
    choices = [
        f"{group}={values.split(',')[0]}"
        for group, values in pairs
        if group != key and "." not in group and (CONF / group).is_dir()
    ]
    with composer(arguments) as compose:
        values: Any = OmegaConf.to_container(compose([] if arguments.config_path else choices))
    keys = {*values, *flatten(values)}
    if key.partition(".")[0] == "teacher" and "teacher" not in keys:
        return UserError(f"Only distillation has a teacher. Choose such a method, or drop {key}.")
    if key in keys:
        return UserError(f"Not every job of the sweep has the setting '{key}'. Sweep them apart.")
    return unknown_name("setting", key, keys)
