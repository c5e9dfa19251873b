import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from shiftlab.validators import graph
from shiftlab.validators.outputs import Checkpoint, Live, SplitOutputs
from tests.validators.examples import blobs, validator


def saying(labels, step=1, features=None, sureness=3.0, source=(0, 1, 2)):
    live = None if features is None else Live(None, None, lambda rows: features[rows])
    source = torch.as_tensor(source)
    splits = {
        "target_train": SplitOutputs(sureness * torch.eye(3)[labels]),
        "src_val": SplitOutputs(torch.eye(3)[source], labels=source),
    }
    return Checkpoint(step, splits, live=live)


def started(sizes, **settings):
    """On three clear clusters, of which the source-only model gets every tenth image wrong."""
    truth = torch.arange(3).repeat_interleave(torch.tensor(sizes))
    noise = torch.randn(len(truth), 3, generator=torch.Generator().manual_seed(0))
    start = (truth + (torch.arange(len(truth)) % 10 == 0)) % 3
    scorer = validator("neighbours", **settings)
    return scorer, truth, scorer.score(saying(start, 0, torch.eye(3)[truth] + noise / 20))


def test_the_score_of_a_worked_example():
    features = torch.tensor([[1.0, 0.1], [1.0, -0.1], [-1.0, 0.1], [-1.0, -0.1]])
    scorer = validator("neighbours", neighbours=1)
    scorer.score(saying([0, 0, 1, 1], 0, features, sureness=math.log(2)))  # beliefs of 1/2 and 1/4
    agreement = ((2 / 3 - 3 / 4) / (1 / 4) + (0 - 1 / 4) / (3 / 4)) / 3
    belief = (1 / 2 + 1 / 2 + 1 / 4 + 1 / 2) / 4
    kl = 3 / 4 * math.log(3 / 4 / 0.501) + 1 / 4 * math.log(1 / 4 / 0.251)
    score = scorer.score(saying([0, 0, 0, 1], source=[0, 0, 1, 2]))
    assert score == pytest.approx(agreement + belief / 4 - kl / 4)


@given(st.tuples(st.integers(60, 200), st.integers(10, 40), st.integers(10, 20)))
def test_the_truth_beats_invented_balance_collapse_swaps_and_sharper_logits(sizes):
    scorer, truth, source_only = started(sizes)
    best = scorer.score(saying(truth))
    even = torch.arange(len(truth)) * 3 // len(truth)
    assert best > source_only
    for labels in (even, torch.zeros_like(truth), (truth + 1) % 3, truth.clamp(max=1)):
        assert scorer.score(saying(labels)) < best
    assert scorer.score(saying(truth, sureness=30)) == best


def test_a_skewed_source_makes_an_even_spread_worse_still():
    scorer, truth, _ = started((100, 10, 10))
    even = torch.arange(120) // 40

    def lead(source):
        ours, theirs = (scorer.score(saying(each, source=source)) for each in (truth, even))
        return ours - theirs

    assert lead(source=truth) > lead(source=even) > 0


def test_the_neighbours_are_scikit_learns_in_any_blocks(monkeypatch):
    features = blobs()[0].splits["target_train"].features
    monkeypatch.setattr("shiftlab.losses.propagation.MAX_COSINES", 7 * len(features))
    theirs = NearestNeighbors(n_neighbors=5, metric="cosine").fit(features - features.mean(dim=0))
    assert graph.nearest_rows(features, 5).tolist() == theirs.kneighbors()[1].tolist()


def test_it_scores_a_sample_of_a_large_target_and_nothing_without_a_start():
    scorer, truth, source_only = started((100, 100, 100), max_rows=50)
    assert scorer.state_dict()["nearest"].shape == (50, 5)
    assert scorer.score(saying(truth)) > source_only
    assert math.isnan(validator("neighbours").score(replace(blobs()[0], step=1)))


def test_it_is_refused_where_no_source_only_model_starts(project):
    assert "source-only model" in project.refusal("protocol=standard", "validator=neighbours")
