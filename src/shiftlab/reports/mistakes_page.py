"""`shiftlab evaluate --report`: a page of a model's mistakes, and the same list as CSV."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from shiftlab.preprocessing import Reading, open_image
from shiftlab.reports.document import Table
from shiftlab.reports.figures import BLUE, GREY, as_png, styled
from shiftlab.reports.formats import as_csv
from shiftlab.reports.mistakes import Answer, mistakes, reliability
from shiftlab.reports.templates import filled, thumbnail
from shiftlab.runs.result import Evaluation
from shiftlab.spreadsheets import FLAGS

PICTURES, CLASSES = 60, 40  # at most, on the page


def render(answers: Sequence[Answer], scores: Evaluation, reading: Reading) -> dict[str, bytes]:
    """The content of each file, by name."""
    known, wrong = [each for each in answers if each.truth in scores.classes], mistakes(answers)
    with styled():
        confusion, calibration = _confusion(known, list(scores.classes)), _reliability(known)
    page = filled(
        "reports/mistakes.html.jinja",
        scores=scores,
        confusion=confusion,
        reliability=calibration,
        is_excerpt=len(scores.classes) > CLASSES,
        count=len(wrong),
        shown=[(each, thumbnail(open_image(each.path, reading), 256)) for each in wrong[:PICTURES]],
    )
    rows = [
        (str(a.path.absolute()), a.truth, a.label, a.confidence, FLAGS[a.unknown]) for a in wrong
    ]
    frame = pd.DataFrame(rows, columns=["path", "label", "predicted", "confidence", "unknown"])
    table = as_csv(Table("mistakes", "", frame.round(6))).encode(errors="surrogateescape")
    return {"index.html": page, "mistakes.csv": table}


def _confusion(answers: Sequence[Answer], classes: list[str]) -> bytes:
    pairs = Counter((each.truth, each.label) for each in answers)
    errors = Counter(name for each in mistakes(answers) for name in (each.truth, each.label))
    names = sorted(sorted(classes, key=lambda name: -errors[name])[:CLASSES], key=classes.index)
    counts = np.array([[pairs[truth, said] for said in names] for truth in names])
    sizes = Counter(each.truth for each in answers)
    shares = counts / np.array([[max(1, sizes[name])] for name in names])
    shown = [name if len(name) <= 30 else f"{name[:29]}…" for name in names]
    side = 2 + 0.24 * len(names) + 0.06 * max(map(len, shown))
    canvas = Canvas((side, side), layout="constrained")
    axes = canvas.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for y, x in np.argwhere(counts):
        colour = "white" if shares[y, x] > 0.6 else "black"
        axes.text(x, y, counts[y, x], ha="center", va="center", color=colour, fontsize=7)
    axes.set_xticks(range(len(names)), shown, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), shown)
    axes.set(xlabel="predicted class", ylabel="true class")
    return as_png(canvas)


def _reliability(answers: Sequence[Answer]) -> bytes:
    counts, confidence, accuracy = reliability(answers)
    canvas = Canvas((4, 4), layout="constrained")
    axes = canvas.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    axes.plot(confidence, accuracy, color=BLUE, marker="o", clip_on=False)
    for count, x, y in zip(counts, confidence, accuracy, strict=True):
        axes.annotate(count, (x, y), (-3, 6), textcoords="offset points", ha="right", fontsize=7)
    axes.set(xlabel="confidence", ylabel="accuracy", xlim=(0, 1), ylim=(0, 1))
    return as_png(canvas)
