import math

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shiftlab.validators.accuracy import macro_accuracy
from shiftlab.validators.outputs import Checkpoint, SplitOutputs
from shiftlab.validators.selection import SOURCE_ACCURACY, candidates, select
from shiftlab.validators.source_accuracy import SourceAccuracy

scores = st.sampled_from([math.nan, math.inf, -1.0, 0.0, 0.5, 2.0])
accuracies = st.sampled_from([0.1, 0.5, 0.9])


@given(st.lists(st.tuples(scores, accuracies), min_size=1), accuracies)
def test_the_choice_is_the_first_best_eligible_candidate(pool, floor):
    chosen = select(*zip(*pool, strict=True), floor)
    eligible = [(-s, i) for i, (s, a) in enumerate(pool) if math.isfinite(s) and a >= floor]
    assert chosen == (min(eligible)[1] if eligible else None)


@given(st.integers(1, 200))
def test_exactly_the_threshold_passes_and_one_image_less_does_not(n):
    floor = 0.98 * (50 * n / 10007)
    assert select([1, 2, 3], [1, 49 * n / 10007, (49 * n - 1) / 10007], floor) == 1


@pytest.mark.parametrize(("may_win", "steps"), [(True, [0, 4, 6]), (False, [4, 6])])
def test_a_warm_up_never_wins_and_the_start_is_the_yardstick_even_if_it_may_not(may_win, steps):
    history = pd.DataFrame({"step": [0, 2, 4, 6], SOURCE_ACCURACY: [0.8, 0.8, 0.4, 1.0]})
    table = candidates(history, warmup_steps=2, source_only_may_win=may_win)
    assert table["step"].tolist() == steps
    assert table["source_ratio"].tolist()[-2:] == [0.5, 1.25]
    assert candidates(history[1:], 0, may_win)["source_ratio"].tolist() == [math.inf] * 3


def test_macro_accuracy_ignores_a_class_that_is_only_predicted():
    predictions, labels = torch.tensor([0, 1, 2, 2]), torch.tensor([0, 0, 2, 2])
    assert macro_accuracy(predictions, labels) == 0.75


@pytest.mark.parametrize(("mean_over", "expected"), [("classes", 0.75), ("domains", 0.5)])
def test_source_accuracy_weighs_classes_or_domains_equally(mean_over, expected):
    outputs = SplitOutputs(
        logits=torch.eye(2)[[0, 0, 1, 0]],
        labels=torch.tensor([0, 0, 1, 1]),
        domains=torch.tensor([0, 0, 0, 1]),
    )
    validator = SourceAccuracy(name="source_accuracy", mean_over=mean_over)
    assert validator.score(Checkpoint(1, {"src_val": outputs})) == expected
