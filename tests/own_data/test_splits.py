import shutil
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shiftlab.data.splits import hold_out_units
from tests.helpers import digit_image
from tests.own_data.folders import paths_in, write_rows


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), min_size=1, max_size=60))
def test_a_unit_stays_whole_and_every_class_keeps_half(rows):
    units, labels = np.array(rows).T
    units = np.unique(units, return_inverse=True)[1]
    held = hold_out_units(units, labels, np.random.default_rng(0))
    assert not set(units[held]) & set(units[~held])
    assert (2 * np.bincount(labels[held], minlength=4) <= np.bincount(labels, minlength=4)).all()


@given(st.lists(st.integers(1, 60), min_size=1, max_size=5))
def test_single_images_give_a_fifth_of_each_class_and_at_least_one(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    held = hold_out_units(np.arange(len(labels)), labels, np.random.default_rng(0))
    expected = [max(1, round(size / 5)) if size > 1 else 0 for size in sizes]
    assert np.bincount(labels[held], minlength=len(sizes)).tolist() == expected


def test_groups_and_copies_stay_in_one_split(own):
    shutil.copy("labeled/one/0.png", "labeled/one/9.png")
    for name in ("labeled", "tested"):
        rows = [(p, p.parent.name, f"{name}{p.stem}") for p in Path(name).glob("*/*")]
        write_rows(Path(f"{name}.csv"), [("path", "label", "group"), *rows])
    for seed in range(4):
        words = "data.source=labeled.csv", "data.target=tested.csv", f"data.split_seed={seed}"
        task = own.plan(*words).run.task
        train, val, target, test = (
            {path.stem for path in paths_in(parts)}
            for parts in (task.src_train, task.src_val, task.target_train, task.test)
        )
        assert val
        assert len(test) == 2
        assert not train & val
        assert not target & test
        assert ("0" in val) == ("9" in val)


def test_an_image_that_the_source_has_is_reported_and_never_tests(own):
    for path in paths_in(own.plan("data.target=tested").run.task.test)[:2]:
        shutil.copy(path, f"labeled/{path.parent.name}/copy{path.name}")
    assert len(paths_in(own.plan("data.target=tested").run.task.test)) == 4
    assert "in both labeled and tested, and so never test: 2" in own.output


def test_scrambling_a_labeled_target_changes_no_weight_and_no_choice(own):
    first = own.train("data.target=tested", "pretrain.steps=60")
    for number, path in enumerate(sorted(Path("tested").glob("*/*"))):
        path.rename(f"tested/{('two', 'nought', 'one')[number % 3]}/{99 - number}-x.png")
    second = own.train("data.target=tested", "pretrain.steps=60")
    assert first.path != second.path
    assert first.model_bytes == second.model_bytes
    assert first.history == second.history
    assert first.result["test"]["classes"] != second.result["test"]["classes"]


def test_a_few_labeled_target_images_select_and_never_test(own):
    tested = paths_in(own.plan("data.target=tested").run.task.test)
    write_rows(Path("few.csv"), [("path", "label"), *((p, p.parent.name) for p in tested[:3])])
    run = own.train("data.target=tested", "data.val=few.csv", "steps=30", "validations=3")
    assert run.result["test"]["n"] == len(tested) - 3
    assert "(uses target labels)" in own.output
    selection = run.result["selection"]
    assert (selection["validator"], selection["uses_target_labels"]) == ("val_accuracy", True)
    assert own.shiftlab("evaluate", run.path, "few.csv") == 0
    assert f"macro accuracy {selection['score']:.1%}" in own.output


def test_no_image_of_a_group_that_selects_also_tests(own):
    rows = [(p, p.parent.name, p.stem) for p in Path("tested").glob("*/*")]
    write_rows(Path("all.csv"), [("path", "label", "group"), *rows])
    first, second = {path.stem for path in paths_in(own.plan("data.target=all.csv").run.task.test)}
    digit_image(1, 90).save("another-frame.png")
    write_rows(Path("few.csv"), [("path", "label", "group"), ("another-frame.png", "one", first)])
    task = own.plan("data.target=all.csv", "data.val=few.csv").run.task
    assert {path.stem for path in paths_in(task.test)} == {second}
