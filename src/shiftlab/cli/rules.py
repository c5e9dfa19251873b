"""The values that the shared settings may take. A method's are checked against its constructor."""

import math
from collections.abc import Callable
from typing import Any

from shiftlab.errors import UserError


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_text(value: Any) -> bool:
    return type(value) is str and value != ""


# A key is also covered under `pretrain.`, and a model's key under `teacher.`.
RULES: list[tuple[str, Callable[[Any], bool], list[str]]] = [
    (
        "a whole number from 0 up",
        lambda value: type(value) is int and value >= 0,
        ["seed", "data.split_seed", "data.workers"],
    ),
    (
        "a whole number from 1 up",
        lambda value: type(value) is int and value >= 1,
        ["steps", "validations", "batch_size", "data.batch_size", "data.image_size"],
    ),
    (
        "a whole number from 1 up",
        lambda value: type(value) is int and value >= 1,
        ["critic.width", "method.trunk_steps", "trainer.log_every_n_steps"],
    ),
    (
        "a number from 0 up",
        lambda value: _is_number(value) and value >= 0,
        ["optimizer.lr", "optimizer.weight_decay"],
    ),
    (
        "a number above 0",
        lambda value: _is_number(value) and value > 0,
        ["method.temperature", "scheduler.start"],
    ),
    (
        "a number from 0 to 1",
        lambda value: _is_number(value) and 0 <= value <= 1,
        ["validator.source_threshold", "scheduler.warmup"],
    ),
    (
        "null, or above 0 and at most 1",
        lambda value: value is None or (_is_number(value) and 0 < value <= 1),
        ["data.crop_fraction"],
    ),
    ("0, 6 or 8", lambda value: type(value) is int and value in (0, 6, 8), ["model.feature_layer"]),
    (
        "true or false",
        lambda value: type(value) is bool,
        ["force", "frozen", "data.skip_unreadable", "model.frozen", "model.pretrained"],
    ),
    ("a name or a path", _is_text, ["log_dir", "data.root", "model.name", "model.classifier"]),
    ("a path", lambda value: value is None or _is_text(value), ["out", "model.run"]),
]


def check_values(flat_settings: dict[str, Any]) -> None:
    for key, value in flat_settings.items():
        plain_key = key.removeprefix("pretrain.").replace("teacher.", "model.")
        for expected, holds, keys in RULES:
            if plain_key in keys and not holds(value):
                raise UserError(f"{key} must be {expected}, not {value!r}.")
