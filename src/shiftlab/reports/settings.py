"""What a run was given, as text, and which of those settings tell runs apart."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

Flat = dict[str, Any]  # the settings that decide a result, under dotted keys
Described = dict[str, str]

# They have a column of their own, are averaged over, or leave the selected model as it is.
NOT_SETTINGS = (
    *("seed", "family", "recorded", "outputs", "keep_weights", "trial"),
    *("data.name", "data.source", "data.target", "data.task", "data.split_seed"),
    *("data.label_shift", "trainer.cuda_graph"),
    *("method.name", "model.name", "protocol.name", "validator.name", "teacher.name"),
    *("objective.name", "pretrain.role", "pretrain.method"),
)
CHOICES = "augment", "prune", "objective", "optimizer", "scheduler"
GROUPS = *CHOICES, *(f"pretrain.{name}" for name in (*CHOICES, "validator"))
NEUTRAL = {"augment": "identity", "prune": "none", "objective": "ce"}
PLAIN = NEUTRAL | {"optimizer": "sgd"}  # as the distillation paper trains
# A saved config holds a group's contents, not the name by which it was chosen.
AUGMENTS = {
    "zoom_flip+autoaugment": "autoaugment",
    "zoom_flip+randaugment": "randaugment",
    "zoom_flip+colorjitter+randomgrayscale": "imagenet",
    "gaussiannoise": "noise",
}


def describe(flat: Flat) -> Described:
    """Each group gains an entry with its choice, such as `augment`: `mixup`."""
    named = {group: name for group in GROUPS if (name := _choice(group, flat))}
    if "teacher.name" in flat:
        named["teacher"] = flat["teacher.name"]
    settings = named | {k: _text(v) for k, v in flat.items() if not under(k, *NOT_SETTINGS)}
    if flat.get("data.variant") is None:  # Older runs do not have the key.
        settings.pop("data.variant", None)
    for stage in ("", "pretrain."):
        if flat.get(f"{stage}epochs") is not None:  # Then the steps follow from the task's size.
            settings.pop(f"{stage}steps", None)
    return of_source_only(settings) if flat.get("pretrain.role") == "result" else settings


def of_source_only(settings: Described) -> Described:
    """The part of an adaptation's settings that made the model which it starts from."""
    return {
        key: value
        for key, value in settings.items()
        if under(key, "pretrain", "data", "model", "protocol", "trainer")
        and key not in ("data.batch_size", "model.feature_layer", "model.frozen")
    }


def under(key: str, *groups: str) -> bool:
    return f"{key}.".startswith(tuple(f"{group}." for group in groups))


def group_of(key: str) -> str | None:
    """The group whose choice gives this key its meaning, as the optimizer does a momentum."""
    groups = *GROUPS, "teacher", "method", "model", "validator"
    return next((group for group in groups if key.startswith(f"{group}.")), None)


def varying(runs: Sequence[tuple[str, Described, Mapping[str, Hashable]]]) -> list[Described]:
    """Of each run's settings, those in which comparable runs differ.

    A run is its method, its settings and, for every key, the scope within which it is compared.
    A missing key counts as a value only among the runs of one method: `erm` has no teacher.
    """
    values: dict[Hashable, dict[str, set[str | None]]] = defaultdict(lambda: defaultdict(set))
    for method, settings, scopes in runs:
        for key, scope in scopes.items():
            values[key, scope][method].add(settings.get(key))
    differing = {
        place
        for place, by_method in values.items()
        if any(len(own) > 1 for own in by_method.values())
        or len(set().union(*by_method.values()) - {None}) > 1
    }
    return [
        {key: value for key, value in settings.items() if (key, scopes[key]) in differing}
        for _, settings, scopes in runs
    ]


def as_overrides(settings: Described) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _choice(group: str, flat: Flat) -> str | None:
    own = {key: value for key, value in flat.items() if key.startswith(f"{group}.")}
    if group == "prune":
        score = own.get("prune.score._target_")
        return _short(score) if score else "random" if own else "none"
    if not own:
        return "constant" if group == "scheduler" else None
    name = own.get(f"{group}.name") or "+".join(map(_short, _targets(own)))
    return AUGMENTS.get(name, name) or "identity"


def _targets(node: Any) -> Iterator[str]:
    pairs = node.items() if isinstance(node, dict) else enumerate(node)
    for key, value in sorted(pairs, key=lambda pair: isinstance(pair[1], dict | list)):
        if isinstance(value, dict | list):
            yield from _targets(value)
        elif str(key).endswith("_target_"):
            yield value


def _short(target: str) -> str:
    return target.rpartition(".")[2].lower()


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)
