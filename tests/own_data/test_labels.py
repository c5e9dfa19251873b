"""data.labels: a few target labels that select, train and calibrate."""

import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from torch.nn.functional import one_hot

import shiftlab
from shiftlab.training.refit import Corrections
from tests.helpers import same_tensors
from tests.own_data.folders import paths_in, read_rows, write_rows

LABELS = "data.labels=labels.csv"


def write_labels(*rows):
    lines = [(f"unlabeled/{name}.png", *rest) for name, *rest in map(str.split, rows)]
    write_rows(Path("labels.csv"), [("path", "label", "use"), *lines])


def names(parts):
    return sorted(path.stem for path in paths_in(parts))


def test_a_label_corrects_its_cluster_and_no_other():
    cluster = torch.arange(3).repeat(20)
    noise = torch.randn(60, 3, generator=torch.Generator().manual_seed(0))
    beliefs = 0.7 * one_hot(torch.tensor([0, 0, 2])[cluster], 3) + 0.1
    corrected = Corrections(one_hot(cluster) + 0.05 * noise, cluster[-2:], 3).of(beliefs)
    assert corrected.argmax(dim=1).tolist() == cluster.tolist()
    assert corrected.sum(dim=1) == pytest.approx(torch.ones(60))


def test_labels_select_before_they_train_and_then_the_model_knows_them(own):
    write_labels("one-1 one", "one-2 one", "two-1 two", "nought-3 nought", "two-4")
    right = own.train(LABELS, "pretrain.steps=150")
    write_labels("one-1 two", "one-2 two", "two-1 one", "nought-3 nought", "two-4")
    swapped = own.train(LABELS, "pretrain.steps=150")
    assert same_tensors(right.weights, swapped.weights)
    scores = [run.history[0]["validator/few_labels"] for run in (right, swapped)]
    assert scores[0] > scores[1]
    assert shiftlab.load(swapped.path).evaluate("labels.csv").accuracy == 1
    assert (right.result.labels_trained, right.result.selection.uses_target_labels) == (4, True)


@pytest.mark.parametrize("words", ["method=source_only", "method=mcd validator=im"])
def test_they_train_under_any_method_and_selector(own, words):
    write_labels("one-1 two", "two-1 nought")
    run = own.train(LABELS, *words.split())
    assert run.result.selection.uses_target_labels
    assert shiftlab.load(run.path).evaluate("labels.csv").accuracy == 1


def test_test_rows_steer_nothing_also_in_a_student(own):
    write_labels("one-1 one", "two-1 two TEST", "two-2 two test", "one-5 one test")
    first = own.train(LABELS, "out=first")
    assert first.result.test.n == 3
    assert "the accuracy is " in own.output
    student = own.train("method=target_kd", "teacher.run=first")
    assert (student.result.test.n, student.result.labels_trained) == (3, 0)
    for run in (first, student):
        uses = [
            (Path(row["path"]).stem, row["split"]) for row in read_rows(run.path / "images.csv")
        ]
        assert {split for name, split in uses if name in ("two-1", "two-2", "one-5")} == {"test"}
    assert shiftlab.load("first").evaluate("labels.csv").accuracy == first.result.test.accuracy

    write_labels("one-1 one", "two-1 one test", "two-2 nought test", "one-5 two test")
    assert own.train(LABELS).model_bytes == first.model_bytes


def test_a_student_learns_only_labels_that_its_teachers_have_not(own):
    write_labels("one-1 one")
    own.train(LABELS, "out=first")
    own.train("method=target_kd", "teacher.run=first", "out=second")
    assert own.train("method=target_kd", "teacher.run=second").result.labels_trained == 0
    write_labels("one-1 one", "two-1 two")
    assert own.train("method=target_kd", "teacher.run=second").result.labels_trained == 2


def test_a_sources_test_rows_stay_out(own):
    images = sorted(Path("labeled").glob("*/*"))
    rows = [(path, path.parent.name, "test" * (path.stem == "1")) for path in images]
    write_rows(Path("source.csv"), [("path", "label", "use"), *rows])
    task = own.plan("data.source=source.csv").run.task
    assert set(names([*task.src_train, *task.src_val])) == set("023456789")


def test_a_copy_of_a_row_never_crosses_between_training_and_the_test(own):
    for name in ("one-1", "two-1"):
        Image.open(f"unlabeled/{name}.png").resize((40, 40)).save(f"unlabeled/{name}-copy.png")
    write_labels("one-1 one", "one-1 one", "one-1-copy one test", "two-1 two test")
    plan = own.plan(LABELS)
    assert (names(plan.run.task.test), len(plan.target_labels.given)) == (["two-1"], 1)
    assert not {"two-1", "two-1-copy"} & set(names(plan.run.task.target_train))


def test_a_folder_and_a_spreadsheets_copy_give_the_run_of_the_clean_file(own):
    Path("labeled/one").rename("labeled/007")
    write_labels("one-1 007", "two-1 two")
    clean = own.plan(LABELS).run.fingerprint["data"]
    text = (
        "Path;Label\r\nunlabeled\\two-1.png;Two \r\nunlabeled\\one-1.png;7\r\nunlabeled\\one-2.png;"
    )
    Path("labels.csv").write_text(text, encoding="utf-8-sig")
    assert own.plan(LABELS).run.fingerprint["data"] == clean
    for name, label in (("one-1", "007"), ("two-1", "two")):
        Path("few", label).mkdir(parents=True)
        shutil.copy(f"unlabeled/{name}.png", f"few/{label}")
    assert own.plan("data.labels=few").run.fingerprint["data"] == clean


@pytest.mark.parametrize(
    ("rows", "words", "cause"),
    [
        (["one-1 onne"], [], "Did you mean one"),
        (["one-1 one tset"], [], "'tset' in its column use"),
        (["one-1 one", "one-1 two"], [], "both one and two"),
        (["one-1 one", "gone one"], [], "gone.png"),
        (["one-1 one"], ["data.val=tested"], "do one job"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(own, rows, words, cause):
    write_labels(*rows)
    assert cause in own.refusal(LABELS, *words)
    assert "Training" not in own.output


def test_a_source_that_holds_target_images_marks_the_run(own):
    assert not own.plan().uses_target_labels
    shutil.copy("unlabeled/one-1.png", "labeled/one/from-the-target.png")
    assert own.train().result.selection.uses_target_labels
