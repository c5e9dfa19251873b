"""Values computed with independent implementations, which each case names as its source."""

import json
import os
from pathlib import Path

import pytest
import torch

FOLDER = Path(os.environ.get("SHIFTLAB_REFERENCE") or Path(__file__).parent / "cases")


def load(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def each_case(cases, kind, built=None):
    """One test per case. Those of a part that shiftlab does not have are skipped by name."""

    def parameter(case):
        missing = pytest.mark.skipif(
            bool(built) and case[kind] not in built, reason=f"no such {kind} in shiftlab"
        )
        return pytest.param(case, id=case["id"], marks=[pytest.mark.reference, missing])

    return pytest.mark.parametrize("case", [parameter(case) for case in cases])


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)
