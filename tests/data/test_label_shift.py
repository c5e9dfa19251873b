import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from shiftlab.data.domain import Domain, ImageArray
from shiftlab.data.label_shift import LABEL_SHIFTS
from shiftlab.data.task import Splitting, build_task
from shiftlab.errors import UserError
from shiftlab.training.scoring import scores
from tests.own_data.folders import Own

sizes = st.lists(st.integers(1, 200), min_size=2, max_size=40).map(lambda rest: [60, *rest])
seeds = st.integers(0, 99)
shifts = st.sampled_from(list(LABEL_SHIFTS))
WHOLE = Splitting(train_on_target="all", test_on_target="all")


def task(sizes, shift, seed=0, splitting=WHOLE):
    def domain(name, sizes):
        labels = np.repeat([f"{n:02}" for n in range(len(sizes))], sizes)
        return Domain(name, ImageArray(np.zeros((len(labels), 1, 1), np.uint8)), labels)

    source, target = domain("a", [5] * len(sizes)), domain("b", sizes)
    return build_task([source], target, split_seed=seed, splitting=splitting, label_shift=shift)


def counts(sizes, shift, seed):
    return np.bincount(task(sizes, shift, seed)[1].test, minlength=len(sizes))


@given(sizes, seeds)
def test_a_long_tails_largest_class_is_ten_times_its_smallest(sizes, seed):
    kept = counts(sizes, "long_tail", seed)
    assert kept.max() == 10 * kept.min() > 0


def test_a_long_tail_falls_geometrically():
    assert sorted(counts([104] * 5, "long_tail", 0)) == [10, 18, 32, 56, 100]


@given(sizes, seeds)
def test_a_partial_target_keeps_three_classes_in_ten_whole(sizes, seed):
    kept = counts(sizes, "partial", seed)
    assert abs(np.count_nonzero(kept) - max(2, 0.3 * len(sizes))) <= 0.5
    assert ((kept == 0) | (kept == sizes)).all()


@given(sizes, seeds)
def test_a_dominant_class_holds_85_percent_and_the_others_share_the_rest(sizes, seed):
    kept = counts(sizes, "dominant", seed)
    assert abs(kept.max() - 0.85 * kept.sum()) < 0.1
    is_other = np.arange(len(kept)) != kept.argmax()
    assert (kept >= np.minimum(sizes, kept[is_other].max() - 1)).all()


@given(st.lists(st.integers(20, 200), min_size=3, max_size=40), shifts, seeds)
def test_no_image_changes_its_split_and_both_splits_have_the_same_shares(sizes, shift, seed):
    (plain, _), (shifted, labels) = (task(sizes, s, seed, Splitting()) for s in (None, shift))
    assert shifted.without_target().digest == plain.without_target().digest
    train, test = shifted.target_train[0].rows, shifted.test[0].rows
    assert {*train} <= {*plain.target_train[0].rows}
    assert {*test} <= {*plain.test[0].rows}
    assert sorted([*train, *test]) == task(sizes, shift, seed)[0].test[0].rows.tolist()
    kept, tested = counts(sizes, shift, seed), np.bincount(labels.test, minlength=len(sizes))
    assert (np.abs(tested - kept / 5) < 2).all()


@pytest.mark.parametrize("shift", LABEL_SHIFTS)
def test_the_split_seed_chooses_the_classes(shift):
    draws = [tuple(counts([50] * 10, shift, seed)) for seed in (0, 0, 1, 2)]
    assert draws[0] == draws[1]
    assert len(set(draws)) == 3


@pytest.mark.parametrize(
    ("sizes", "shift", "message"),
    [
        ([50, 50], "partial", "needs 3 classes or more"),
        ([50, 0], "dominant", "needs 2 classes or more"),
        ([9, 9, 9], "long_tail", "needs a class of 10 images"),
        ([1] * 5, "partial", "too few images of b"),
    ],
)
def test_a_target_that_cannot_take_the_shift_is_refused(sizes, shift, message):
    with pytest.raises(UserError, match=message):
        [task(sizes, shift, seed, Splitting()) for seed in range(5)]


@given(st.lists(st.tuples(st.sampled_from([1, 4, 5]), st.integers(0, 6)), min_size=1))
def test_macro_accuracy_averages_only_the_classes_that_are_present(pairs):
    labels, predictions = torch.tensor(pairs).T
    expected = recall_score(labels, predictions, labels=labels.unique(), average="macro")
    assert scores(predictions, labels, "abcdefg")["macro_accuracy"] == pytest.approx(expected)


def test_a_shifted_run_shares_its_source_only_model_and_hands_the_shift_to_a_student(project):
    plain = project.train("method=mcc")
    shifted = project.train("method=mcc", "data.label_shift=partial", "out=shifted")
    ours, theirs = (run.result["fingerprint"] for run in (shifted, plain))
    assert ours["pretrained_model"] == theirs["pretrained_model"]
    assert sorted(each["n"] for each in shifted.result["test"]["classes"].values()) == [0, 2, 2]
    assert shifted.result["domains"]["webcam"]["target_train"] == 16

    words = [w for w in project.words("method=kd", "teacher.run=shifted") if w != "data=office31"]
    project.words = lambda: words
    assert project.train().result["baseline"] == shifted.result["test"]


def test_a_teacher_that_adapted_on_all_of_a_thinned_target_is_refused(project):
    project.train("protocol=standard", "data.label_shift=partial", "out=teacher")
    assert "adapted on every image" in project.refusal("method=kd", "teacher.run=teacher")


def test_a_mistyped_shift_and_own_folders_are_refused(project):
    assert "long_tail, partial or dominant" in project.refusal("data.label_shift=longtail")
    assert "named dataset" in Own(project).refusal("data.label_shift=partial")
