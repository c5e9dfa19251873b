"""Overrides that follow from those that the user gave."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shiftlab.config.schema import DataSettings
from shiftlab.errors import UserError
from shiftlab.runs.folder import RunFolder


def implied_by(given: Mapping[str, str | None]) -> dict[str, Any]:
    implied: dict[str, Any] = {}
    for stage in ("", "pretrain."):  # Epochs replace the recipe's steps.
        if f"{stage}epochs" in given:
            implied[f"{stage}steps"] = None
    if given.get("data.val"):
        implied["validator"] = "val_accuracy"
    if (teacher := given.get("teacher.run")) and "experiment" not in given:
        implied |= _data_of(RunFolder(Path(teacher)), given)
    return {key: value for key, value in implied.items() if key not in given}


def _data_of(teacher: RunFolder, given: Mapping[str, str | None]) -> dict[str, Any]:
    result = teacher.read_result()
    if not (result and result.status == "ok" and teacher.config.is_file()):
        return {}  # The job says what is wrong with it.
    data = DataSettings(teacher.read_config()["data"])
    if "data" in given and not (data.domains_are_paths and given["data"] == data.name):
        return {}  # A published dataset has default domains of its own.
    keys = ["source", "target", "skip_unreadable", "variant", "label_shift"]
    if data.domains_are_paths:
        data.source = [data.domains[name]["path"] for name in data.source]
        data.target = data.domains[data.target]["path"]
        if data.labels and not given.keys() & {"data.target", "data.val"}:
            data.labels = data.domains[data.labels]["path"]  # so that its test rows still test
            keys.append("labels")
        for key in (key for key in ("source", "target", "labels") if key in keys):
            paths = data[key] if key == "source" else [data[key]]
            if f"data.{key}" not in given and (gone := [p for p in paths if not Path(p).exists()]):
                raise UserError(
                    f"The teacher read {gone[0]}, which is gone. Give its new place as data.{key}=."
                )
        keys += ["image_size", *["target_labeled"] * ("data.target" not in given)]
        keys += ["class_subfolders"] * ("data.source" not in given)
    else:
        keys += ["root"] * Path(data.root).expanduser().is_dir()
        if given.keys() & {"data.task", "data.target"}:
            keys = [key for key in keys if key not in ("source", "target")]
    return {"data": data.name} | {f"data.{key}": data[key] for key in keys if key in data}
