"""The values that settings may take. Types are checked against constructors too."""

import math
import re
from collections.abc import Callable
from typing import Any

from shiftlab.errors import UserError, unknown_name


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 1


def _is_positive(value: Any) -> bool:
    return _is_number(value) and value > 0


def _is_share(value: Any) -> bool:
    return _is_number(value) and 0 <= value <= 1


def _is_text(value: Any) -> bool:
    return type(value) is str and value != ""


# Lightning's other options would cut training short, or change what a step is.
TRAINER_KEYS = [
    *("accelerator", "devices", "precision", "deterministic", "benchmark"),
    *("log_every_n_steps", "profiler", "detect_anomaly"),
]

AUGMENT_KEYS = "transform", "mix", "style", "unless_frozen", "needs_rgb", "needs_domains"

# A key is also covered under `pretrain.` and `prune.probe.`, and a model's under `teacher.`.
RULES: list[tuple[str, Callable[[Any], bool], list[str]]] = [
    (
        "a whole number from 0 up",
        lambda value: type(value) is int and value >= 0,
        [
            "seed",
            "search.reruns",
            "outputs.max_rows",
            "data.split_seed",
            "data.workers",
            "method.exponent",
        ],
    ),
    (
        "a whole number from 1 up",
        _is_count,
        [
            *("method.negatives", "method.order", "method.max_width", "prune.probe.count"),
            *("search.trials", "search.workers"),
            *("batch_size", "data.batch_size", "data.image_size", "critic.width"),
            *("method.trunk_steps", "method.neighbours", "method.projections", "method.rounds"),
            *(
                "method.view_count",
                "method.queue_size",
                "method.gan_width",
                "method.decoder_width",
                "method.embedding",
                "method.sketch_width",
                "trainer.log_every_n_steps",
            ),
        ],
    ),
    (
        "a whole number from 1 up",
        lambda value: value is None or _is_count(value),
        ["steps", "epochs", "model.image_size"],
    ),
    (
        "null, or a whole number from 0 up",
        lambda value: value is None or (type(value) is int and value >= 0),
        ["patience"],
    ),
    (
        "a whole number from 1 up, or a list of shares of training",
        lambda value: _is_count(value) or (type(value) is list and all(map(_is_share, value))),
        ["validations"],
    ),
    (
        "a list of numbers above 0, such as [2,4]",
        lambda value: type(value) is list and bool(value) and all(map(_is_positive, value)),
        ["method.temperatures"],
    ),
    (
        "middle, last, or a stage's number from 1 up",
        lambda value: value in ("middle", "last") or _is_count(value),
        ["method.hint_layer"],
    ),
    (
        "null, or a number above 0",
        lambda value: value is None or _is_positive(value),
        ["max_gradient_norm"],
    ),
    ("a list of transforms", lambda value: type(value) is list, ["augment.transform.then"]),
    (
        "true, as 8-bit pixels would wrap round",
        lambda value: value is True,
        ["augment.transform.clip"],
    ),
    ("null, classes or groups", lambda value: value in (None, "classes", "groups"), ["balance"]),
    ("random or tpe", lambda value: value in ("random", "tpe"), ["search.sampler"]),
    ("1, 2 or 3", lambda value: _is_count(value) and value <= 3, ["data.channels"]),
    ("from 0 to below 1", lambda value: _is_share(value) and value < 1, ["method.warmup"]),
    (
        "above 0 and at most 1",
        lambda value: _is_share(value) and value > 0,
        ["prune.keep", "prune.probe.share", "augment.transform.min_area"],
    ),
    (
        "a number from 0 up",
        lambda value: _is_number(value) and value >= 0,
        [
            *("optimizer.lr", "optimizer.weight_decay", "teacher_cache_gb", "method.margin"),
            *("objective.step_size", "objective.penalty_weight"),
        ],
    ),
    (
        "a number above 0",
        _is_positive,
        [
            *("method.temperature", "method.alpha", "method.xi", "method.shake", "scheduler.start"),
            *("method.contrast_temperature", "method.initial_variance", "method.gamma"),
            *("augment.mix.alpha", "augment.style.alpha", "objective.max_gradient_norm"),
        ],
    ),
    (
        "a number from 0 to 1",
        _is_share,
        [
            "validator.source_threshold",
            "scheduler.warmup",
            "method.threshold",
            *("method.noise", "method.ramp", "method.momentum", "objective.delay"),
            *("patience_from", "augment.style.probability", "data.reader.label_noise"),
        ],
    ),
    (
        "a list of shares of training, such as [0.7,0.9]",
        lambda value: type(value) is list and all(map(_is_share, value)),
        ["scheduler.at"],
    ),
    (
        "above 0 and below 1",
        lambda value: _is_number(value) and 0 < value < 1,
        ["method.first_stage"],
    ),
    ("a list, such as [a,b]", lambda value: type(value) is list, ["logger.tags"]),
    (
        "auto, 32-true or bf16-mixed",
        lambda value: value in ("auto", 32, "32-true", "bf16-mixed"),
        ["trainer.precision"],
    ),
    (
        "held_out, whole_target or transductive",
        lambda value: value in ("held_out", "whole_target", "transductive"),
        ["protocol.splits"],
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
        [
            *(
                "force",
                "keep_weights",
                "tuned_on_target_labels",
                "outputs.features",
                "search.try_defaults",
            ),
            "frozen",
            "data.skip_unreadable",
            "model.frozen",
            "model.pretrained",
            "source_only_may_win",
            "data.official_splits",
        ],
    ),
    ("a name or a path", _is_text, ["log_dir", "data.root", "model.name", "model.classifier"]),
    ("a path", lambda value: value is None or _is_text(value), ["out", "model.run"]),
    # A validator's settings, which are also covered under `recorded.<name>.`.
    (
        "a whole number from 1 up",
        _is_count,
        [f"validator.{key}" for key in ("max_rows", "max_scored_rows", "batch_size", "dimensions")],
    ),
    ("a number above 0", _is_positive, ["validator.temperature"]),
    ("a number from 0 up", lambda value: _is_number(value) and value >= 0, ["validator.weight"]),
    (
        "above 0.5 and below 1",
        lambda value: _is_number(value) and 0.5 < value < 1,
        ["validator.mix"],
    ),
    ("a path", lambda value: value is None or _is_text(value), ["validator.fit_on"]),
]


def check_values(flat_settings: dict[str, Any]) -> None:
    built_in = flat_settings["method._target_"].startswith("shiftlab.")
    for key, value in flat_settings.items():
        if key.startswith("method.") and not built_in:
            continue  # The same name may mean something else there.
        plain_key = key.removeprefix("pretrain.").replace("teacher.", "model.")
        if key not in ("prune.probe.count", "prune.probe.share"):
            plain_key = plain_key.removeprefix("prune.probe.")
        if plain_key.startswith("augment.") and plain_key.split(".")[1] not in AUGMENT_KEYS:
            raise unknown_name("setting", key, [f"augment.{name}" for name in AUGMENT_KEYS])
        plain_key = re.sub(r"^recorded\.\w+\.", "validator.", plain_key)
        if key.startswith("trainer.") and key.removeprefix("trainer.") not in TRAINER_KEYS:
            raise UserError(
                f"{key} is not supported: `steps` and `validations` set the budget. "
                f"The trainer takes {', '.join(TRAINER_KEYS)}."
            )
        for expected, holds, keys in RULES:
            if plain_key in keys and not holds(value):
                raise UserError(f"{key} must be {expected}, not {value!r}.")
