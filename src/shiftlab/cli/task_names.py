"""From the domains as the user named them to a source list and a target."""

from typing import Any

from shiftlab.errors import UserError, unknown_name


class NoTaskError(UserError):
    """The target is among the sources. A sweep over both passes over such a job."""


def name_domains(data: dict[str, Any]) -> None:
    """Replace the task and the source by a sorted list, and every domain by its proper name."""
    names = {
        spelling.lower(): name
        for name, domain in data["domains"].items()
        for spelling in (name, *domain.get("spellings", ()))
    }

    def proper(name: Any) -> str:
        if str(name).lower() not in names:
            raise unknown_name(f"{data['name']} domain", name, data["domains"])
        return names[str(name).lower()]

    if data["task"] is not None:
        sources, _, data["target"] = str(data["task"]).rpartition("-to-")
        data["source"], data["task"] = sources.split("+") if sources else data["source"], None
    target = data["target"] = proper(data["target"])
    source = data["source"]
    if source is None:
        others = [name for name in data["domains"] if name != target]
        source = [name for name in data["default_source"] if name != target] or others
    data["source"] = sorted(set(map(proper, source if isinstance(source, list) else [source])))
    if target in data["source"] or not data["source"]:
        raise NoTaskError(
            f"data.source must name domains other than the target, which is {target}. "
            "Change data.source or data.target."
        )
