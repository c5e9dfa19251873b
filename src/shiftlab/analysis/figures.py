"""Each analysis as a picture."""

import textwrap

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from shiftlab.analysis.embedding import separation
from shiftlab.analysis.gradcam import Explained
from shiftlab.data.domain import UNLABELED
from shiftlab.reports.figures import BLUE, ORANGE

MOST_CLASSES_IN_LEGEND = 20


def similarity_map(similarity: pd.DataFrame, first: str, second: str) -> Canvas:
    canvas = Canvas((4.8, 3.9), layout="constrained")
    axes = canvas.subplots()
    canvas.colorbar(axes.imshow(similarity, cmap="magma", vmin=0, vmax=1), label="linear CKA")
    for (y, x), value in np.ndenumerate(similarity):
        colour = "white" if value < 0.6 else "black"
        axes.text(x, y, f"{value:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(similarity.shape[1]), similarity.columns)
    axes.set_yticks(range(len(similarity)), similarity.index)
    axes.set(ylabel=first, xlabel=second)
    return canvas


def heat_grid(by_model: dict[str, list[Explained]]) -> Canvas:
    """A column for each image. The first row has no heat."""
    first = next(iter(by_model.values()))
    size = 0.6 + 1.4 * len(first), 1.6 * (1 + len(by_model))
    canvas = Canvas(size, layout="constrained")
    plain, *rows = grid = canvas.subplots(1 + len(by_model), len(first), squeeze=False)
    for axes, each in zip(plain, first, strict=True):
        axes.imshow(each.pixels.permute(1, 2, 0).numpy())
    for row, (name, explained) in zip(rows, by_model.items(), strict=True):
        row[0].set_ylabel(textwrap.fill(name, 20))
        for axes, each in zip(row, explained, strict=True):
            axes.imshow(each.pixels.mean(dim=0).numpy(), cmap="gray", vmin=0, vmax=1)
            axes.imshow(each.heat.numpy(), cmap="turbo", vmin=0, vmax=1, alpha=0.5)
            axes.set_title(textwrap.fill(f"{each.predicted}: {each.confidence:.0%}", 20))
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    return canvas


def embedding_panels(by_model: dict[str, pd.DataFrame]) -> Canvas:
    """A column for each model: by side above, and by class below."""
    canvas = Canvas((1.6 + 3.6 * len(by_model), 7.2), layout="constrained")
    grid = canvas.subplots(2, len(by_model), squeeze=False)
    every = pd.concat(by_model.values())
    classes = sorted({*every["label"], *every["predicted"]} - {UNLABELED})
    palette = mpl.colormaps["tab10" if len(classes) <= 10 else "tab20"]
    by_class = {name: palette(n % palette.N) for n, name in enumerate(classes)}
    by_side, markers = {"source": BLUE, "target": ORANGE}, {"source": "o", "target": "x"}
    for (above, below), (name, table) in zip(grid.T, by_model.items(), strict=True):
        above.set_title(f"{name}\nseparation {separation(table):.2f}")
        for side, own in table.groupby("side"):
            shown = own["label"].mask(own["label"] == UNLABELED, own["predicted"])
            style = {"s": 9, "marker": markers[side], "linewidths": 0.7, "alpha": 0.6}
            above.scatter(own["x"], own["y"], color=by_side[side], **style)
            below.scatter(own["x"], own["y"], color=[by_class[each] for each in shown], **style)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[])
    beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    sides = [Line2D([], [], color=by_side[s], marker=markers[s], linestyle="") for s in by_side]
    grid[0, -1].legend(sides, list(by_side), **beside)
    if len(classes) <= MOST_CLASSES_IN_LEGEND:
        dots = [Line2D([], [], color=each, marker="s", linestyle="") for each in by_class.values()]
        title = "label, or else\nprediction" if (every["label"] == UNLABELED).any() else "label"
        grid[1, -1].legend(dots, classes, title=title, **beside)
    return canvas


def shift_bars(table: pd.DataFrame) -> Canvas:
    """A pair of bars for each target: the mean of its trials, and its control."""
    means = table.groupby("target", sort=False).mean(numeric_only=True)
    canvas = Canvas((6, 1.3 + 0.6 * len(means)), layout="constrained")
    axes, places = canvas.subplots(), np.arange(len(means))
    for kind, offset, colour in (("diversity", -0.2, BLUE), ("correlation", 0.2, ORANGE)):
        bars = axes.barh(places + offset, means[kind], 0.38, color=colour, label=kind)
        axes.bar_label(bars, fmt="%.2f", padding=8)
        control = axes.scatter(
            means[f"{kind}_control"], places + offset, 90, "black", marker="|", clip_on=False
        )
    control.set_label("control, without shift")
    axes.set_yticks(places, means.index)
    largest = means[["diversity", "correlation"]].max(axis=None)
    axes.set(xlim=(0, max(1, largest) + 0.1), ylim=(len(means) - 0.5, -0.5), ylabel="target")
    canvas.legend(loc="outside lower center", ncols=3)
    return canvas
