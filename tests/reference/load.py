"""Values computed with independent implementations, which each case names as its source."""

import json
import os
from pathlib import Path

import pytest
import torch

FOLDER = Path(os.environ.get("SHIFTLAB_REFERENCE") or Path(__file__).parent / "cases")


def load(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def each_case(cases):
    each = [pytest.param(case, id=case["id"], marks=pytest.mark.reference) for case in cases]
    return pytest.mark.parametrize("case", each)


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)
