"""How accurate each checkpoint of an adaptation really was."""

import math

import pandas as pd

from shiftlab.reports.discovery import Run
from shiftlab.validators.pool import TRUTH


def truth_of(run: Run) -> pd.DataFrame:
    """In percentage points, a row per validation. `accuracy` is the one that gaps are taken on."""
    stored, column = run.stored, f"target_{run.metric}"
    table = pd.DataFrame(math.nan, stored.history.index, list(TRUTH))
    if f"truth/{column}" in stored.output_names:
        table = pd.DataFrame({name: stored.output(f"truth/{name}") for name in TRUTH}, table.index)
    elif "validator/oracle" in stored.history:  # All that a run without outputs knows.
        table[column] = stored.history["validator/oracle"]
    table = 100 * table.assign(accuracy=table[column])
    return table.assign(step=stored.history["step"])
