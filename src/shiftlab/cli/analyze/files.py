"""What every analysis ends with."""

import pandas as pd
from matplotlib.figure import Figure as Canvas

from shiftlab.console import stdout
from shiftlab.reports.document import Table
from shiftlab.reports.figures import as_png
from shiftlab.reports.formats import as_csv


def files_of(name: str, numbers: pd.DataFrame, canvas: Canvas) -> dict[str, bytes]:
    table = Table(name, name, numbers)
    return {f"{name}.png": as_png(canvas), f"{name}.csv": as_csv(table).encode()}


def show(numbers: pd.DataFrame) -> None:
    stdout.print(numbers.to_string(index=False, float_format="%.2f", na_rep="–"))
