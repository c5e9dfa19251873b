"""A report as files: index.html, each table in three formats, and each figure."""

import re
from collections import Counter
from dataclasses import replace

from shiftlab.reports.contents import Report
from shiftlab.reports.document import Figure, Table
from shiftlab.reports.formats import as_csv, as_latex, as_markdown, cells
from shiftlab.reports.templates import filled

FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def render(report: Report) -> dict[str, bytes]:
    """The content of each file, by name."""
    parts = [*report.downloads, *(part for section in report.sections for part in section.parts)]
    _name_files(parts)
    page = filled("reports/page.html.jinja", report=report, formats=list(FORMATS), cells=cells)
    texts: dict[str, str] = {}
    tables = list(report.downloads)
    for section in report.sections:  # A file has no section's heading to say what it is about.
        about = f" ({section.subtitle})" if section.subtitle else ""
        tables += [replace(t, title=t.title + about) for t in section.parts if isinstance(t, Table)]
    for table in tables:
        texts |= {f"{table.name}.{suffix}": write(table) for suffix, write in FORMATS.items()}
    images = {f"{part.name}.png": part.png for part in parts if isinstance(part, Figure)}
    # A folder's name may be no valid Unicode.
    encoded = {name: text.encode(errors="replace") for name, text in texts.items()}
    return {"index.html": page} | encoded | images


def _name_files(parts: list[Table | Figure]) -> None:
    """Names of datasets and models become safe, and stay distinct."""
    taken = Counter[tuple[type, str]]()
    for part in parts:
        name = re.sub(r"[^a-z0-9_]+", "-", part.name.lower())[:120]
        taken[type(part), name] += 1
        count = taken[type(part), name]
        part.name = name if count == 1 else f"{name}--{count}"
