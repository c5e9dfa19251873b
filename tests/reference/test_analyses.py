import numpy as np
import pytest

from shiftlab.analysis.cka import linear_cka
from shiftlab.analysis.densities import Integral, Sample, standardised
from tests.reference.load import doubles, each_case, load

REFERENCE = load("distillation-losses")


def cases_of(name):
    return each_case([case for case in REFERENCE["cases"] if case["method"] == name])


def close_to(expected):
    return pytest.approx(expected, rel=REFERENCE["rtol"], abs=REFERENCE["atol"])


@cases_of("cka")
def test_cka(case):
    x, y = (doubles(case["inputs"][name]) for name in "xy")
    assert linear_cka(x, y) == close_to(case["expected"]["value"])


@cases_of("shift")
def test_shift(case):
    given = {name: np.array(values) for name, values in case["inputs"].items()}
    p, q = standardised(*(Sample(given[f"z_{side}"], given[f"y_{side}"]) for side in "pq"))
    integral = Integral(0, case["params"]["eps_div"], case["params"]["eps_cor"])
    assert integral.at(given["points"], p, q)._asdict() == close_to(case["expected"])
