import numpy as np
import pytest

from shiftlab.reports.correlation import spearman, weighted_spearman
from tests.reference.load import each_case, load

CASES = [case for case in load("validators")["cases"] if case["validator"] == "weighted_spearman"]


@each_case(CASES)
def test_rank_correlations(case):
    inputs = {name: np.array(values, dtype=float) for name, values in case["inputs"].items()}
    found = {
        "weighted": weighted_spearman(**inputs, **case["params"]),
        "unweighted": spearman(**inputs),
    }
    assert found == pytest.approx(case["expected"], abs=case["atol"])
