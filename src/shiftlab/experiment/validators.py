"""From validators' settings to the callbacks, and whether they fit the run."""

from collections.abc import Mapping
from functools import partial
from inspect import isclass
from typing import Any

import numpy as np
import torch

from shiftlab.config.instantiate import factory, find_target, parameters_of
from shiftlab.config.schema import Settings
from shiftlab.config.settings import keeps_outputs, reads_source
from shiftlab.data.task import TargetLabels
from shiftlab.errors import UserError
from shiftlab.runs.stored import validators_of
from shiftlab.validators.base import Need, Validator
from shiftlab.validators.pool import PoolValidator
from shiftlab.validators.selection import SOURCE_ACCURACY

NOT_ARGUMENTS = (
    "source_threshold",
    "reads_source",
)  # The selection rule and the planning read these.


def build_validators(settings: Settings, labels: TargetLabels | None) -> list[Validator]:
    """The selector, then those that are only recorded."""

    def known(node: Mapping[str, Any]) -> np.ndarray | None:
        only_given = getattr(find_target("validator", node), "uses_given_labels", False)
        return None if labels is None else labels.given if only_given else labels.train

    nodes = validators_of(settings).items()
    selector, *others = (build_validator(each | {"name": n}, known(each)) for n, each in nodes)
    helpers = {helper.key: helper for helper in _helpers(selector)}
    return [selector, *helpers.values(), *(each for each in others if each.key not in helpers)]


def build_validator(node: Mapping[str, Any], labels: np.ndarray | None = None) -> Validator:
    """`labels` are those of the target rows that it will score, for one that may use them."""
    if not _is_validator(node):
        raise UserError(f"{node['_target_']} must extend shiftlab.validators.base.Validator.")
    inner = {key: _inner(value, labels) for key, value in node.items() if _holds_validators(value)}
    own = {**node, **dict.fromkeys(inner)}
    make = factory("validator", own, without=("name", *NOT_ARGUMENTS))
    kind, name = find_target("validator", node), {"name": node["name"]}
    if kind.uses_target_labels:
        make = partial(make, target_labels=torch.tensor([] if labels is None else labels))
    validator = make(**inner, **(name if "name" in parameters_of(kind) else {}))
    validator.name = node["name"]
    for helper in _helpers(validator):
        if helper.uses_target_labels or isinstance(helper, PoolValidator):
            raise UserError(
                f"{validator.name} cannot build on {helper.name}: it takes only validators that "
                "score one checkpoint, without target labels."
            )
    return validator


def check_validators(settings: Settings, labels: TargetLabels | None) -> None:
    """Without labels it is a source-only model or a teacher that trains, which has no target."""
    selector, *_ = validators = build_validators(settings, labels)
    for each in validators:
        if labels is None and "target_train" in each.reads:
            raise UserError(
                f"pretrain.validator cannot be {each.name}: that stage sees no target image."
            )
        if labels and "src_val" in each.reads and not _holds_source_out(settings):
            raise UserError(
                f"{each.name} reads src_val, which this protocol holds out only on request. "
                "Add +validator.reads_source=true."
            )
    is_met = {
        Need.START: settings.pretrain.role == "start",
        Need.TEACHER: settings.distils_on_target,
        Need.VAL: bool(settings.data.val),
        Need.KEPT_OUTPUTS: keeps_outputs(settings),
    }
    for need in selector.needs:
        if not is_met[need]:
            raise UserError(f"validator={selector.name} {need.value}")
    if is_met[Need.VAL] != any(Need.VAL in each.needs for each in validators):
        raise UserError(f"validator=val_accuracy {Need.VAL.value}")
    has_ratio = any(each.key == SOURCE_ACCURACY for each in validators)
    if is_met[Need.START] and settings.validator.source_threshold and not has_ratio:
        raise UserError(
            "The source threshold needs source accuracy. Set validator.source_threshold=0, or add "
            "+validator@recorded.source_accuracy=source_accuracy."
        )
    selector.check_can_select(target=settings.data.target, trunk=settings.model.name)


def _holds_source_out(settings: Settings) -> bool:
    """The split is planned from `reads_source`, which a changed `source` setting may belie."""
    return settings.protocol.splits != "transductive" or reads_source(settings)


def _helpers(validator: Validator) -> list[Validator]:
    return validator.helpers() if isinstance(validator, PoolValidator) else []


def _is_validator(node: Mapping[str, Any]) -> bool:
    kind = find_target("validator", node)
    return isclass(kind) and issubclass(kind, Validator)


def _holds_validators(value: Any) -> bool:
    """As `guide` does, or a mapping of names to validators."""
    if not isinstance(value, dict):
        return False
    return (
        _is_validator(value) if "_target_" in value else any(map(_holds_validators, value.values()))
    )


def _inner(node: dict[str, Any], labels: np.ndarray | None) -> Any:
    if "_target_" in node:
        return build_validator(node, labels)
    return {name: build_validator(each, labels) for name, each in node.items() if each}
