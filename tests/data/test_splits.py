import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftlab.data.datamodule import validation_steps
from shiftlab.data.domain import Domain, ImageArray
from shiftlab.data.sampling import in_epochs, per_domain, pooled
from shiftlab.data.splits import hold_out_by_class
from shiftlab.data.task import Splitting, build_task
from shiftlab.errors import UserError

sizes = st.lists(st.integers(1, 60), min_size=1, max_size=8)
seeds = st.integers(0, 99)


def domain(name, classes):
    labels = np.repeat(list(classes), 5)
    return Domain(name, ImageArray(np.zeros((len(labels), 2, 2), np.uint8)), labels)


def task(source, target, split_seed=0, whole=False):
    return build_task(
        [source],
        target,
        split_seed=split_seed,
        splitting=Splitting(test_on_target="all" if whole else "rest"),
    )


@given(sizes, seeds)
def test_four_fifths_train_and_each_class_gets_its_share(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    train = ~hold_out_by_class(labels, np.random.default_rng(seed))
    assert train.sum() == 4 * len(labels) // 5
    assert (np.abs(np.bincount(labels, train) - train.mean() * np.array(sizes)) < 1).all()


def test_the_split_follows_its_seed_and_not_the_domains_role():
    a, b = domain("a", "xyz"), domain("b", "xyz")
    as_source, as_target = task(a, b)[0], task(b, a)[0]
    assert np.array_equal(as_source.src_val[0].rows, as_target.test[0].rows)
    assert not np.array_equal(as_source.test[0].rows, task(a, b, split_seed=1)[0].test[0].rows)


def test_a_task_holds_no_target_label_and_tests_on_other_images_than_it_trains_on():
    made, labels = task(domain("a", "xyz"), domain("b", "xyz"))
    (train,), (test,) = made.target_train, made.test
    assert train.labels is None
    assert test.labels is None
    assert sorted([*train.rows, *test.rows]) == list(range(15))
    assert labels.test.tolist() == [0, 1, 2]
    assert len(task(domain("a", "xyz"), domain("b", "xyz"), whole=True)[1].test) == 15


def test_labels_match_by_name_when_the_target_lacks_a_middle_class(capsys):
    _, labels = task(domain("a", "xyz"), domain("b", "xz"))
    assert labels.test.tolist() == [0, 2]
    assert "b has no images of: y" in capsys.readouterr().err


def test_an_unknown_target_class_and_a_single_class_are_errors():
    with pytest.raises(UserError, match="b has classes that are not in a: w"):
        task(domain("a", "xyz"), domain("b", "wxyz"))
    with pytest.raises(UserError, match="only the class 'x'"):
        task(domain("a", "x"), domain("b", "x"))


@given(sizes, st.integers(1, 20), seeds, st.integers(0, 999))
def test_source_batches(sizes, batch_size, seed, step):
    domains = np.repeat(np.arange(len(sizes)), sizes)
    equal = np.bincount(domains[per_domain(sizes, batch_size, seed, step)])
    assert equal.tolist() == [batch_size] * len(sizes)
    assert len(domains[pooled(sizes, batch_size, seed, step)]) == batch_size


@given(st.integers(1, 99), st.integers(1, 20), seeds, st.integers(0, 5))
def test_a_target_epoch_repeats_no_image_unless_a_batch_needs_it(size, batch_size, seed, epoch):
    count = max(1, size // batch_size)
    rows = np.concatenate(
        [in_epochs([size], batch_size, seed, epoch * count + n) for n in range(count)]
    )
    assert len(rows) == count * batch_size
    assert len(set(rows)) == min(size, len(rows))


def test_each_target_epoch_is_shuffled_anew():
    assert not np.array_equal(in_epochs([50], 50, 0, 0), in_epochs([50], 50, 0, 1))


@given(st.integers(1, 5000), st.integers(1, 40))
def test_validations_are_even_and_end_on_the_last_step(steps, count):
    stops = validation_steps(steps, count)
    assert (stops[-1], len(stops)) == (steps, min(steps, count))
    assert np.ptp(np.diff([0, *stops])) <= 1
