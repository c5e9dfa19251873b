"""The plots, as PNG. Nothing here needs a screen or touches pyplot's state."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from shiftlab.reports.agreement import scored
from shiftlab.reports.document import Figure, Table, marked
from shiftlab.reports.gaps import by_task, leads
from shiftlab.reports.group import Group
from shiftlab.reports.judging import THRESHOLD

STYLE: Any = {
    "text.parse_math": False,  # Names are text, also between dollar signs.
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.labelsize": 9,
}
WIDTH, ACROSS = 10.5, 5  # inches, and panels
BLUE, ORANGE, GREY = "#4477aa", "#ee7733", "#777777"
UNBOUNDED = "dev", "devn", "iwcv", "ems"  # One far score would squeeze the others into a line.


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def leads_and_gaps(group: Group) -> Figure:
    """The adaptation paper's Figures 1 and 2."""
    ahead = leads(group).rename(index=lambda name: marked(f"lead over {name}", True))
    gaps = by_task(group, "global", THRESHOLD).droplevel("method").loc[group.validators]
    gaps = gaps.loc[gaps.mean(axis=1).sort_values().index].rename(index=group.shown)
    rows = pd.concat([ahead, gaps])
    canvas = Canvas((WIDTH, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes, places = canvas.subplots(), np.arange(len(rows))
    colours = [ORANGE] * len(ahead) + [BLUE] * len(gaps)
    axes.barh(places, rows.mean(axis=1, skipna=False), color=colours, alpha=0.3)
    for task, colour in _task_colours(group).items():
        axes.scatter(rows[task], places, s=16, color=colour, zorder=2, clip_on=False)
    axes.set_yticks(places, rows.index)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel("points of target accuracy: each task, and their mean as a bar")
    _task_legend(canvas, group)
    title = f"The best method's lead (orange) and each validator's global gap at {THRESHOLD} (blue)"
    return _finished(f"leads-and-gaps-{group.name}", title, canvas)


def scatter(group: Group, every: pd.DataFrame) -> Figure:
    """The adaptation paper's Figure 4."""
    is_relative = every["relative"].notna().all()
    panels = {group.shown(name): _central(scored(every, name), name) for name in group.validators}
    if np.isfinite(every["source"]).any():
        panels["source / source-only's"] = every.assign(score=every["source"])
    canvas, grid = _panels(len(panels), across="score")
    for axes, (title, own) in zip(grid, panels.items(), strict=True):
        own = own.sample(frac=1, random_state=0)  # or the last task hides the others
        size, alpha = (5, 0.4) if len(own) > 400 else (12, 0.7)
        colours = own["task"].map(_task_colours(group)).tolist()
        y = own["relative" if is_relative else "accuracy"]
        axes.scatter(own["score"], y, s=size, c=colours, alpha=alpha, linewidths=0)
        axes.set_title(title)
        axes.locator_params(nbins=4)
        if is_relative:
            axes.axhline(1, color=GREY, linewidth=0.6)
    canvas.supylabel("target accuracy" + " / source-only's" * bool(is_relative))
    _task_legend(canvas, group)
    title = "Each checkpoint's score (across) against its target accuracy (up)"
    return _finished(f"scatter-{group.name}", title, canvas)


def thresholds(group: Group, found: pd.DataFrame) -> Figure:
    """The adaptation paper's Figure 3."""
    lines: dict[str, Any] = {
        "by source accuracy, within tasks": ("source", "within tasks", BLUE, "-"),
        "by source accuracy, across tasks": ("source", "across tasks", BLUE, ":"),
        marked("by target accuracy, within tasks", True): ("target", "within tasks", ORANGE, "-"),
    }
    canvas, grid = _panels(len(group.validators), across="threshold")
    for axes, name in zip(grid, group.validators, strict=True):
        for kind, column, colour, style in lines.values():
            own = found[(found["validator"] == name) & (found["filter"] == kind)]
            axes.plot(own["threshold"], own[column], style, color=colour, marker=".")
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.set(title=group.shown(name), xlim=(-0.05, 1.05), ylim=(-1.05, 1.05), yticks=(-1, 0, 1))
    canvas.supylabel("Spearman correlation")
    handles = [Line2D([], [], color=colour, linestyle=s) for *_, colour, s in lines.values()]
    canvas.legend(handles, list(lines), loc="outside lower center", ncols=len(lines))
    title = (
        "Correlation after dropping checkpoints below a share of source-only's accuracy (across)"
    )
    return _finished(f"thresholds-{group.name}", title, canvas)


def heatmap(table: Table) -> Figure:
    values, names = table.frame.iloc[:, 1:].to_numpy(dtype=float), list(table.frame.iloc[:, 0])
    room_for_names = 0.08 * max(map(len, names))
    side = min(WIDTH, 2.2 + 0.35 * len(names)) + room_for_names
    canvas = Canvas((side + 1, side), layout="constrained")
    axes = canvas.subplots()
    canvas.colorbar(axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1), shrink=0.7)
    if len(names) <= 15:  # Beyond that, the figures do not fit in the squares.
        for (y, x), value in np.ndenumerate(values):
            colour = "white" if abs(value) > 0.6 else "black"
            text = "" if math.isnan(value) else f"{value:z.2f}"
            axes.text(x, y, text, ha="center", va="center", color=colour, fontsize=7)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    return _finished(table.name, table.title, canvas)


def _central(own: pd.DataFrame, validator: str) -> pd.DataFrame:
    """Without the outer 5% on either side, as the paper shows DEV."""
    if validator not in UNBOUNDED:
        return own
    return own[own["score"].between(*own["score"].quantile([0.05, 0.95]))]


def _panels(count: int, across: str) -> tuple[Canvas, list[Any]]:
    columns = min(count, ACROSS)
    rows = math.ceil(count / columns)
    canvas = Canvas((WIDTH, 0.8 + 1.8 * rows), layout="constrained")
    grid = list(canvas.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for spare in grid[count:]:
        spare.remove()
    for lowest in grid[count - columns : count]:
        lowest.set_xlabel(across)
    return canvas, grid[:count]


def _task_colours(group: Group) -> dict[str, str]:
    palette = mpl.colormaps["tab10" if len(group.tasks) <= 10 else "tab20"]
    return {str(t): mpl.colors.to_hex(palette(n % palette.N)) for n, t in enumerate(group.tasks)}


def _task_legend(canvas: Canvas, group: Group) -> None:
    colours = _task_colours(group)
    handles = [Line2D([], [], color=each, marker="o", linestyle="") for each in colours.values()]
    columns = max(1, 130 // (8 + max(map(len, colours))))
    canvas.legend(handles, list(colours), loc="outside lower center", ncols=columns)


def _finished(name: str, title: str, canvas: Canvas) -> Figure:
    return Figure(name, title, as_png(canvas))


def as_png(canvas: Canvas) -> bytes:
    file = io.BytesIO()
    canvas.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return file.getvalue()
