import math
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from shiftlab.errors import UserError
from shiftlab.validators import coherence, independent
from shiftlab.validators.association import (
    gain_by_renaming,
    information,
    joint_shares,
    weighted_kappa,
)
from shiftlab.validators.graph import Walk
from shiftlab.validators.outputs import Checkpoint, Live, SplitOutputs
from shiftlab.validators.views import draws_for, moved, relit
from shiftlab.validators.witnesses import vote, witnesses
from tests.validators.examples import validator

CLASSES = 7
seeds = st.integers(0, 1000)
# Of the classes that are present: even, long-tailed, partial and dominant targets.
sizes = st.lists(st.sampled_from([20, 40, 150]), min_size=2, max_size=CLASSES)


def saying(labels, step=1, live=None, sureness=3.0):
    source = torch.arange(CLASSES)
    splits = {
        "target_train": SplitOutputs(sureness * torch.eye(CLASSES)[labels]),
        "src_val": SplitOutputs(torch.eye(CLASSES), labels=source),
    }
    return Checkpoint(step, splits, live=live)


def clusters(sizes, seed=0):
    truth = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    noise = torch.randn(len(truth), 16, generator=torch.Generator().manual_seed(seed))
    return truth, torch.eye(16)[truth] + noise / 12


def started(labels, features, **settings):
    scorer = validator("coherence", **settings)
    assert scorer.score(saying(labels, 0, Live(None, None, lambda rows: features[rows]))) == 0
    return scorer


def with_errors(truth, seed):
    """A tenth of the rows get a class at random."""
    random = torch.Generator().manual_seed(seed)
    other = torch.randint(CLASSES, truth.shape, generator=random)
    return torch.where(torch.arange(len(truth)) % 10 == 0, other, truth)


def evened_out(truth, features):
    """As a method that assumes even shares does: it cuts the clusters along some direction."""
    order = (100 * truth + features[:, -1]).argsort()
    pieces = torch.empty_like(truth).scatter_(0, order, torch.arange(len(truth)))
    pieces = pieces * CLASSES // len(truth)
    names, free = {}, list(range(CLASSES))
    for piece in range(CLASSES):  # Each keeps its true name, if that is still free.
        own = int(truth[pieces == piece].mode().values)
        names[piece] = own if own in free else free[-1]
        free.remove(names[piece])
    return torch.tensor([names[int(piece)] for piece in pieces])


@given(sizes, seeds)
def test_the_truth_wins_whatever_the_class_shares(sizes, seed):
    truth, features = clusters(sizes, seed)
    scorer = started(with_errors(truth, seed), features)
    best = scorer.score(saying(truth))
    assert best > 0
    for wrong in (torch.zeros_like(truth), (truth + 1) % CLASSES, truth.clamp(min=1)):
        assert scorer.score(saying(wrong)) < best
    assert scorer.score(saying(truth, sureness=30)) == best


@given(st.sampled_from([[100, 100], [150, 40, 40], [300, *[12] * 6]]), seeds)
def test_on_a_skewed_target_an_even_spread_loses_to_source_only(sizes, seed):
    truth, features = clusters(sizes, seed)
    scorer = started(with_errors(truth, seed), features)
    assert scorer.score(saying(evened_out(truth, features))) < 0


@given(seeds)
def test_on_an_even_target_a_biased_source_only_model_loses_to_the_truth(seed):
    truth, features = clusters([40] * CLASSES, seed)
    biased = torch.where((truth > 2) & (torch.arange(len(truth)) % 10 > 0), 0, truth)
    assert started(biased, features).score(saying(truth)) > 0.1


def test_a_cluster_that_is_tidied_keeps_the_class_that_it_had():
    truth, features = clusters([150, 120])
    split = torch.where((truth == 0) & (features[:, -1] > 0), 2 + torch.arange(270) % 2, truth)
    split[:2] = 4
    renamed = torch.where(truth == 0, 4, truth)
    joint = joint_shares(renamed, split, CLASSES)
    assert gain_by_renaming(joint) == pytest.approx(((split == 0).sum() - 2) / 270)
    assert gain_by_renaming(joint_shares(truth, split, CLASSES)) == pytest.approx(0)
    scorer = started(split, features)
    with patch.object(coherence, "RENAMING", 0):
        for_free = scorer.score(saying(renamed))
    assert scorer.score(saying(renamed)) < min(for_free, scorer.score(saying(truth)))


def test_merging_most_classes_loses_however_coherent_the_rest_is():
    truth, features = clusters([300, 30])
    scattered = torch.where(torch.arange(330) % 3 == 0, 2 + torch.arange(330) % 5, truth)
    scorer = started(scattered, features)
    renamed = torch.where(truth == 1, 2, 0)  # It keeps one class of the seven, and little else.
    assert scorer.score(saying(truth)) > 0 > -0.5 > scorer.score(saying(renamed))


@given(st.integers(1, 30), seeds)
def test_any_labels_get_a_finite_score_that_the_class_names_do_not_decide(size, seed):
    random = torch.Generator().manual_seed(seed)
    start, labels = torch.randint(CLASSES, (2, size), generator=random)
    features, names = torch.randn(size, 4, generator=random), torch.randperm(7, generator=random)
    score = started(start, features).score(saying(labels))
    assert math.isfinite(score)
    assert started(names[start], features).score(saying(names[labels])) == pytest.approx(score)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_information_is_scikit_learns(pairs):
    a, b = torch.tensor(pairs).T
    theirs = mutual_info_score(a, b) / math.log(4)
    assert information(joint_shares(a, b, 4)) == pytest.approx(theirs, abs=1e-9)


def test_agreement_of_a_worked_example_ignores_an_absent_class():
    labels, others = torch.tensor([0, 0, 0, 0, 1]), torch.tensor([0, 0, 0, 1, 1])
    first, second = (3 / 4 - 3 / 5) / (2 / 5), 1
    for classes in (2, 5):
        found = weighted_kappa(joint_shares(labels, others, classes))
        assert found == pytest.approx((2 * first + second) / 3)


def test_a_walk_takes_links_in_both_directions():
    walk, start = Walk(torch.tensor([[1], [0], [1]])), torch.eye(3)
    matrix = np.array([[0, 1, 0], [2 / 3, 0, 1 / 3], [0, 1, 0]])
    assert walk.spread(start, 3).numpy() == pytest.approx(matrix @ matrix @ matrix)
    assert walk.spread(start, 1, restart=0.1).numpy() == pytest.approx(
        0.9 * matrix + np.eye(3) / 10
    )


@pytest.mark.parametrize(
    ("sizes", "is_independent", "credit"),
    [([20] * 7, False, 2), ([20] * 7, True, 0), ([70, 70], False, 2 / 36 * math.log(2, 7))],
)
def test_witnesses_count_on_an_even_target_without_an_independent_graph(
    sizes, is_independent, credit
):
    truth, _ = clusters(sizes)
    scorer = validator("coherence")
    scorer.begin(torch.eye(CLASSES)[truth], torch.arange(140).roll(1)[:, None], is_independent)
    assert scorer.merit(truth, [truth, truth]) - scorer.merit(truth) == pytest.approx(credit)


def test_a_frozen_trunk_has_no_witnesses_and_a_trained_ones_ignore_the_batch_size():
    images = torch.rand(30, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    live = Live(lambda rows: images[rows], lambda x: x[:, 0, 0, :7], lambda r: images[r, 0, 0])
    rows, labels = torch.arange(30), torch.zeros(30, dtype=torch.long)
    assert witnesses(saying(labels, live=live), rows, 100) == []
    live = replace(live, source_features=lambda rows: images[rows, 1, 0])
    whole, parts = (
        torch.stack(witnesses(saying(labels, live=replace(live, batch_size=size)), rows, 100))
        for size in (30, 7)
    )
    assert whole.shape == (3, 30)
    assert torch.equal(whole, parts)


@pytest.mark.parametrize("view", [moved, relit])
def test_a_view_changes_every_image_and_none_at_draws_of_zero(view):
    images = torch.rand(5, 3, 8, 12, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(view(images, torch.zeros(5, 4)), images)
    seen = view(images, draws_for(5, "test"))
    assert (seen - images).abs().mean(dim=(1, 2, 3)).min() > 0.01
    assert 0 <= seen.min() <= seen.max() <= 1


def test_the_nearest_source_images_vote():
    labels, source = clusters([10, 10, 10], seed=1)
    truth, target = clusters([100, 5, 50])
    assert torch.equal(vote(target, source, labels), truth)


def test_the_sample_is_bounded_and_nothing_scores_without_a_start():
    truth, features = clusters([100, 100, 100])
    for per_class, rows in ((1, 50), (10, 70)):
        scorer = started(truth, features, sample_rows=50, rows_per_class=per_class)
        assert scorer.state_dict()["nearest"].shape == (rows, 10)
    assert math.isnan(validator("coherence").score(saying(truth)))


def test_mistakes_are_refused(project):
    assert "source-only model" in project.refusal("protocol=standard", "validator=coherence")
    assert "resnet18" in project.refusal("validator.trunk=resnet1")
    assert "walk_steps must be" in project.refusal("validator.walk_steps=0")


def test_an_independent_trunk_runs_once_and_changes_the_scores_only(project, monkeypatch):
    ran, build, run_trunk = [], independent.build_net, independent.run_trunk

    def counted(tap, *arguments):
        ran.append(tap.net.architecture.trunk)
        return run_trunk(tap, *arguments)

    monkeypatch.setattr(independent, "build_net", lambda architecture, _: build(architecture))
    monkeypatch.setattr(independent, "run_trunk", counted)
    words = "method=mcc", "optimizer.lr=0.03", "pretrain.steps=60"
    own = project.train(*words)
    other = project.train(*words, "validator.trunk=test_resnet.r160_in1k")
    project.train(*words, "validator.trunk=test_resnet.r160_in1k", "seed=1")
    assert ran == ["test_resnet.r160_in1k"]
    assert all(torch.equal(value, other.weights[key]) for key, value in own.weights.items())
    assert own.history[-1]["validator/coherence"] != other.history[-1]["validator/coherence"]


def test_without_its_weights_it_never_judges_by_another_trunk(project, monkeypatch):
    def offline(architecture, pretrained):
        raise UserError("No network.")

    monkeypatch.setattr(independent, "build_net", offline)
    monkeypatch.setattr(independent, "_unavailable", set())
    message = project.refusal("method=mcc", "validator.trunk=resnet18")
    assert "validator.trunk=null" in message
    assert "No network." in message
    assert "Training" not in project.output

    recorded = project.train("method=mcc", "validator=im", "recorded.default.trunk=resnet18")
    assert "gives no scores without resnet18" in project.output
    assert all(math.isnan(row["validator/coherence"]) for row in recorded.history)
