"""A job's resolved config as plain values: checked, and reduced to what the job really uses."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from shiftlab.cli.rules import check_values
from shiftlab.errors import UserError, unknown_name

Settings = dict[str, Any]

# These say where and how visibly a run happens. Every other setting is in its hash.
INCIDENTAL = (
    *("out", "log_dir", "force", "logger", "search", "default_lr", "pretrain.default_lr"),
    *("data.root", "data.reader.root", "data.workers", "data.domains", "data.default_source"),
    *("teacher.run", "trainer.log_every_n_steps"),
)


def effective(config: Settings) -> Settings:
    """Idempotent, so that a run's saved config names the same run."""
    settings = deepcopy(config)
    check_values(flatten(settings))
    _name_domains(settings["data"])

    role = settings["pretrain"]["role"]
    if role == "result":
        settings = _with_pretraining_recipe(settings)
    if role != "teacher":
        settings.pop("teacher", None)
    elif settings["teacher"]["run"]:
        settings["teacher"] = {"run": settings["teacher"]["run"]}
    if role is None or settings.get("teacher", {}).get("run"):
        settings["pretrain"] = {"role": role}
    _settle_augment(settings)
    return settings


def pretraining(settings: Settings) -> Settings:
    """The source-only model's or teacher's settings, with nothing of the run that needs it."""
    own = _with_pretraining_recipe(settings)
    own |= {"method": settings["pretrain"]["method"], "recorded": {}}
    own["validator"] = settings["pretrain"]["validator"]
    if settings["pretrain"]["role"] == "teacher":
        teacher = settings["teacher"]
        own["model"] = teacher | {"frozen": own["model"]["frozen"], "feature_layer": 6}
        own["data"]["image_size"] = teacher["image_size"] or own["data"]["image_size"]
    own["data"]["target"] = None
    _settle_augment(own)
    kept = "method data model protocol optimizer scheduler augment validator recorded trainer"
    return {key: own[key] for key in [*kept.split(), "steps", "validations", "seed"]}


def decisive(settings: Settings) -> Settings:
    """The settings that decide the result, under dotted keys."""
    return {
        key: float(value) if type(value) is int and abs(value) < 2**53 else value  # 1 is 1.0
        for key, value in flatten(settings).items()
        if not f"{key}.".startswith(tuple(f"{name}." for name in INCIDENTAL))
    }


def flatten(settings: Settings, prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        is_group = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if is_group else {f"{prefix}{key}": value}
    return flat


def targets(node: Any) -> Iterator[str]:
    """Every `_target_` in a part of the config."""
    if isinstance(node, dict) and "_target_" in node:
        yield node["_target_"]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from targets(child)


def _with_pretraining_recipe(settings: Settings) -> Settings:
    own, recipe = deepcopy(settings), deepcopy(settings["pretrain"])
    own |= {
        key: recipe[key] for key in ("steps", "validations", "optimizer", "scheduler", "augment")
    }
    own["data"]["batch_size"] = recipe["batch_size"]
    # Cross-entropy alone is the same at every feature layer, so one model serves them all.
    own["model"] |= {"frozen": recipe["frozen"], "feature_layer": 6}
    return own


def _settle_augment(settings: Settings) -> None:
    if settings["augment"].pop("unless_frozen", False) and settings["model"]["frozen"]:
        settings["augment"]["transform"] = None


def _name_domains(data: Settings) -> None:
    """Replace the source by a sorted list, and every domain by its proper name."""
    names = {
        spelling.lower(): name
        for name, domain in data["domains"].items()
        for spelling in (name, *domain.get("spellings", ()))
    }

    def proper(name: Any) -> str:
        if str(name).lower() not in names:
            raise unknown_name(f"{data['name']} domain", name, data["domains"])
        return names[str(name).lower()]

    target = data["target"] = proper(data["target"])
    source = data["source"]
    if source is None:
        others = [name for name in data["domains"] if name != target]
        source = [name for name in data["default_source"] if name != target] or others
    data["source"] = sorted(
        {proper(name) for name in (source if type(source) is list else [source])}
    )
    if target in data["source"] or not data["source"]:
        raise UserError(
            f"data.source must name domains other than the target, which is {target}. "
            "Change data.source or data.target."
        )
