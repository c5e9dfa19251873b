"""A report as files: index.html, each table in three formats, and each figure."""

import base64
import re
from collections import Counter
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from shiftlab.reports.contents import Report
from shiftlab.reports.document import Figure, Table
from shiftlab.reports.formats import as_csv, as_latex, as_markdown, cells

FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def render(report: Report) -> dict[str, bytes]:
    """The content of each file, by name."""
    parts = [*report.downloads, *(part for section in report.sections for part in section.parts)]
    _name_files(parts)
    texts = {"index.html": _page(report)}
    tables = list(report.downloads)
    for section in report.sections:  # A file has no section's heading to say what it is about.
        about = f" ({section.subtitle})" if section.subtitle else ""
        tables += [replace(t, title=t.title + about) for t in section.parts if isinstance(t, Table)]
    for table in tables:
        texts |= {f"{table.name}.{suffix}": write(table) for suffix, write in FORMATS.items()}
    images = {f"{part.name}.png": part.png for part in parts if isinstance(part, Figure)}
    # A folder's name may be no valid Unicode.
    return {name: text.encode(errors="replace") for name, text in texts.items()} | images


def _name_files(parts: list[Table | Figure]) -> None:
    """Names of datasets and models become safe, and stay distinct."""
    taken = Counter[tuple[type, str]]()
    for part in parts:
        name = re.sub(r"[^a-z0-9_]+", "-", part.name.lower())[:120]
        taken[type(part), name] += 1
        count = taken[type(part), name]
        part.name = name if count == 1 else f"{name}--{count}"


def _page(report: Report) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"cells": cells, "base64": lambda png: base64.b64encode(png).decode()}
    environment.tests["table"] = lambda part: isinstance(part, Table)
    source = (files(__package__) / "page.html.jinja").read_text(encoding="utf-8")
    template = environment.from_string(source)
    return template.render(report=report, formats=list(FORMATS), version=version("shiftlab"))
