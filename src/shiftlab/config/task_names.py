"""From the domains as the user named them to a source list and a target."""

import os.path
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shiftlab.config.schema import DataSettings
from shiftlab.errors import UnknownNameError, UserError, unknown_name


class NoTaskError(UserError):
    """The target is among the sources. A sweep over both passes over such a job."""


def name_domains(data: DataSettings) -> None:
    """Replace the task and the source by a sorted list, and every domain by its proper name."""
    if data.domains_are_paths:
        _name_paths(data)
    else:
        _name_published(data)
    if data.target in data.source or not data.source:
        raise NoTaskError(
            f"data.source must name domains other than the target, which is {data.target}. "
            "Change data.source or data.target."
        )


def domains_of(data: Mapping[str, Any]) -> dict[str, Any]:
    """By name. One's own YAML may give a list of names, or names without settings."""
    given = data["domains"]
    if isinstance(given, Sequence) and not isinstance(given, str):
        given = dict.fromkeys(map(str, given))
    domains = {str(k): v or {} for k, v in given.items()} if isinstance(given, Mapping) else {}
    if len(domains) < 2 or not all(isinstance(each, Mapping) for each in domains.values()):
        raise UserError(
            f"data={data['name']} needs two domains or more in data.domains. Give each name a "
            "Dataset, as in `night: {_target_: my_module.MyDataset}`, or list names for a reader. "
            "A YAML with the key `data:` must start with the line '# @package _global_'."
        )
    return domains


def _name_published(data: DataSettings) -> None:
    data.domains = domains_of(data)
    names = {
        spelling.lower(): name
        for name, domain in data.domains.items()
        for spelling in (name, *domain.get("spellings", ()))
    }

    def proper(name: Any) -> str:
        if str(name).lower() not in names:
            error = unknown_name(f"{data.name} domain", name, data.domains)
            hint = " For a path of your own, add data=folders." * Path(str(name)).exists()
            raise UnknownNameError(f"{error}{hint}")
        return names[str(name).lower()]

    if data.task == "all":
        raise UserError("data.task=all stands for several runs. Train each task in a loop.")
    if data.task is not None:
        sources, _, data.target = str(data.task).rpartition("-to-")
        data.source, data.task = sources.split("+") if sources else data.source, None
    target = data.target = proper([*data.domains][-1] if data.target is None else data.target)
    source = data.source
    if source is None:
        others = [name for name in data.domains if name != target]
        source = [name for name in data.default_source if name != target] or others
    data.source = sorted(set(map(proper, source if isinstance(source, list) else [source])))


def _name_paths(data: DataSettings) -> None:
    """The paths move to `domains`, so that where the images lie is no part of a run's identity."""
    if data.task is not None or None in (data.source, data.target):
        raise UserError(
            f"data={data.name} needs two paths: data.source=labeled/ data.target=unlabeled/"
        )

    def path_of(given: Any) -> Path:
        if not isinstance(given, str) or not given:
            raise UserError(f"{given!r} is no path. Only data.source takes several, as [a,b].")
        path = data.domains.get(given, {}).get("path", given)
        return Path(os.path.normpath(Path(path).expanduser().absolute()))

    listed = data.source if isinstance(data.source, list) else [data.source]
    sources, target = list(map(path_of, listed)), path_of(data.target)
    if data.val and data.labels:
        raise UserError("data.val and data.labels do one job. Put all the labels in data.labels.")
    few = {key: path_of(data[key]) for key in ("val", "labels") if data.get(key)}
    for key in (key for key, path in few.items() if path in (*sources, target)):
        raise UserError(
            f"data.{key} must be a few labeled target images, apart from the other paths."
        )
    names = _short_names([*sources, target, *few.values()])
    data.domains = {name: {"path": str(path)} for path, name in sorted(names.items())}
    data.source, data.target = sorted({names[path] for path in sources}), names[target]
    data |= {"val": None, "labels": None} | {key: names[path] for key, path in few.items()}


def _short_names(paths: list[Path]) -> dict[Path, str]:
    """The last part of each, or as many as it takes to tell them apart."""
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = {path: "_".join(path.parts[1:][-depth:]) for path in paths}
        if len(set(names.values())) == len(names):
            return names
    raise UserError(f"These paths give one name: {', '.join(map(str, paths))}. Rename one.")
