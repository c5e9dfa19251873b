"""A run's config.yaml must run in every later release, so an earlier one is brought up to date."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import yaml

from shiftlab.config.schema import Settings
from shiftlab.records import plain
from shiftlab.runs.folder import RunFolder
from shiftlab.storage import write_text

# With the values that describe how runs behaved before each setting existed.
ADDED: dict[str, Any] = {
    "balance": None,
    "balance_target": False,
    "callbacks": {},
    "max_gradient_norm": None,
    "patience_from": 0.0,
    "prune": {},
    "outputs": {"max_rows": 5000, "features": False},
    "tuned_on_target_labels": False,
    "keep_weights": True,
    "data": {
        "channels": 3,
        "cache_images": True,
        "label_shift": None,
        "class_subfolders": True,
        "value_range": None,
        "bands": None,
    },
    "trainer": {"compile": False, "cuda_graph": False},
    "augment": {"mix": None, "style": None},
    "pretrain": {
        "balance": None,
        "max_gradient_norm": None,
        "patience_from": 0.0,
        "augment": {"mix": None, "style": None},
    },
}
ADDED_FOR_DISTILLATION: dict[str, Any] = {
    "objective": {"_target_": "shiftlab.methods.objectives.Objective", "name": "ce"},
    "teacher_cache_gb": 4.0,
}
ADDED_FOR_MODELS: dict[str, Any] = {"interpolation": "bilinear", "frozen_share": 0.0}
ADDED_FOR_OWN_IMAGES: dict[str, Any] = {
    "data": {"value_range": [0, 65535], "bands": [1], "labels": None}
}
REMOVED = ("needs_start",)  # from any node


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Ten times as fast as OmegaConf's. It too quotes a text such as 1e3, a number to Hydra."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[\d_.]+[eE]"), None)
_Dumper.add_multi_representer(PurePath, lambda dumper, path: dumper.represent_str(str(path)))


def write_config(folder: RunFolder, settings: Settings) -> None:
    text = yaml.dump(plain(settings), Dumper=_Dumper, allow_unicode=True, sort_keys=False)
    write_text(folder.config, text)


def completed(config: Mapping[str, Any]) -> Settings:
    """A copy in today's form."""
    if config["data"].get("domains_are_paths"):  # The published datasets are all of 8 bits.
        config = _merged(ADDED_FOR_OWN_IMAGES, config)
    models = [key for key in ("model", "teacher") if "name" in config.get(key, {})]
    config = _merged(dict.fromkeys(models, ADDED_FOR_MODELS), config)
    distils = config["family"] == "distillation"
    return Settings(_merged(ADDED | (ADDED_FOR_DISTILLATION if distils else {}), config))


def _merged(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**given, **{key: value for key, value in defaults.items() if key not in given}}
    return {
        key: _merged(defaults.get(key) or {}, value) if isinstance(value, dict) else plain(value)
        for key, value in merged.items()
        if key not in REMOVED
    }
