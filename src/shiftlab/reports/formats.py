"""A table as CSV, Markdown and LaTeX. In each, a name stays text whatever it contains."""

import re
from typing import Any

import pandas as pd

from shiftlab.reports.document import Table
from shiftlab.spreadsheets import to_cell

LONGEST_TABULAR = 50  # rows; a longer one would run off the page
LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # or they are arguments of the \\ before them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"±": r"$\pm$", "†": r"$\dagger$", "°": r"$^\circ$", "→": r"$\to$", "×": r"$\times$"}
)


def cells(table: Table) -> list[list[str]]:
    """The header, then the rows, as they are shown."""

    def text(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:z.{table.decimals}f}"
        return re.sub(r"[\s\x00-\x1f\x7f]+", " ", str(value))

    rows = [table.frame.columns, *table.frame.itertuples(index=False)]
    return [[text(value) for value in row] for row in rows]


def as_csv(table: Table) -> str:
    frame = table.frame.map(_no_formula).rename(columns=_no_formula)
    frame = frame.astype(
        {new: kind for new, kind in zip(frame, table.frame.dtypes, strict=True) if kind == "Int64"}
    )
    # With this line end, the writer also quotes a field that holds a lone carriage return.
    return frame.to_csv(index=False, float_format="%.10g", lineterminator="\r\n")


def as_markdown(table: Table) -> str:
    header, *rows = _escaped(table, _markdown, "**{}**")
    rule = ["---" if column < table.labels else "---:" for column in range(len(header))]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return (
        "\n\n".join([f"### {_markdown(table.title)}", lines, *map(_markdown, table.notes)]) + "\n"
    )


def as_latex(table: Table) -> str:
    """For \\input. It needs booktabs, and a long table longtable."""
    header, *rows = (" & ".join(row) + r" \\" for row in _escaped(table, _latex, r"\textbf{{{}}}"))
    kind = "longtable" if len(rows) > LONGEST_TABULAR else "tabular"
    columns = ("l" * table.labels).ljust(table.frame.shape[1], "r")
    lines = [f"% {_latex(table.title)}", rf"\begin{{{kind}}}{{{columns}}}", r"\toprule", header]
    lines += [r"\midrule", *[r"\endhead"] * (kind == "longtable"), *rows, r"\bottomrule"]
    lines += [rf"\end{{{kind}}}", *(f"% {_latex(note)}" for note in table.notes)]
    return "\n".join(lines) + "\n"


def _escaped(table: Table, escape: Any, bold: str) -> list[list[str]]:
    return [
        [
            bold.format(escape(text)) if (row, column) in table.bold else escape(text)
            for column, text in enumerate(texts)
        ]
        for row, texts in enumerate(cells(table), start=-1)
    ]


def _no_formula(value: Any) -> Any:
    return to_cell(value) if isinstance(value, str) else value


def _markdown(text: str) -> str:
    # An underscore inside a word is no emphasis, and most names have one.
    special = r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", " ".join(text.split()).translate(LATEX))
