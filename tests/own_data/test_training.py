import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.helpers import digit_image, files_under
from tests.own_data.folders import paths_in, read_rows


def keep(folder, count):
    for path in sorted(Path(folder).iterdir())[count:]:
        path.unlink()


def test_from_two_folders_to_a_small_model(own):
    own.command = "search"
    best = own.train("search.trials=1", "out=best")
    assert best.result["search"]["methods"] == ["label_propagation", "mcc", "im"]
    assert (best.result["test"], best.result["domains"]["unlabeled"]["target_train"]) == (None, 30)
    assert "target accuracy unavailable" in own.output
    assert "No estimate of target accuracy" in own.output
    shares = best.result["without_labels"]["classes"]

    assert own.shiftlab("predict", "best", "unlabeled", "--out", "p.csv") == 0
    labels = [row["label"] for row in read_rows(Path("p.csv"))]
    assert {name: each["predicted_share"] for name, each in shares.items()} == {
        name: labels.count(name) / 30 for name in shares
    }

    own.command = "train"
    small = own.train("method=target_kd", "teacher.run=best", "out=small")
    assert (small.result["source"], small.result["target"]) == (["labeled"], "unlabeled")
    assert small.result["selection"]["validator"] == "teacher_agreement"
    assert not small.result["selection"]["uses_target_labels"]
    ours, theirs = (run.result["without_labels"] for run in (small, best))
    assert ours["estimated_accuracy"] == theirs["estimated_accuracy"] * ours["baseline_agreement"]

    assert own.shiftlab("report", "best", "small") == 0, own.output
    assert "4 ok" in own.output


def test_a_student_is_not_tested_on_what_any_teacher_before_it_saw(own):
    teacher = own.train("data.target=tested", "out=teacher")
    own.train("method=target_kd", "teacher.run=teacher", "out=middle")
    Path("tested").rename("renamed")
    for number in range(40, 70):
        digit_image(1, number).save(f"renamed/one/{number}.png")
    task = own.plan("method=target_kd", "teacher.run=middle", "data.target=renamed").run.task
    uses = read_rows(teacher.path / "images.csv")
    seen = {Path(row["path"]).parts[-2:] for row in uses if row["split"] == "target_train"}
    assert len(seen) == 24
    assert paths_in(task.test)
    assert not seen & {path.parts[-2:] for path in paths_in(task.test)}

    refusal = own.refusal(
        "method=kd", "teacher.run=teacher", "data.source=renamed", "data.target=labeled"
    )
    assert "none is left to test on" in refusal


def test_an_added_or_changed_image_is_never_served_from_a_cache(own):
    first = own.train()
    digit_image(0, 50).save("unlabeled/one-1.png")
    changed = own.train()
    digit_image(0, 51).save("unlabeled/new.png")
    assert own.plan().folder.path not in (first.path, changed.path)
    assert first.history != changed.history


@pytest.mark.parametrize(("rare", "common", "target"), [(1, 10, 30), (1, 1, 1)])
def test_very_small_or_skewed_domains_train(own, rare, common, target):
    shutil.rmtree("labeled/two")
    for folder, count in (("labeled/nought", rare), ("labeled/one", common), ("unlabeled", target)):
        keep(folder, count)
    assert own.train("method=mcc").result["classes"] == ["nought", "one"]


def test_rectangular_images_train_and_predict(own):
    words = "model=mobilenetv3_small", "data.image_size=[32,64]", "pretrain.steps=2", "steps=2"
    run = own.train("method=mcc", *words)
    assert own.shiftlab("evaluate", run.path, "tested") == 0
    assert "square" in own.refusal("data.image_size=[16,32]")


def unreadable():
    Path("labeled/one/cut.png").write_bytes(Path("labeled/one/1.png").read_bytes()[:90])
    Path("labeled/two/gone.png").symlink_to("nowhere")


def one_class():
    for name in ("one", "two"):
        shutil.rmtree(f"labeled/{name}")


@pytest.mark.parametrize(
    ("spoil", "words", "named"),
    [
        (unreadable, [], ["2 of 32", "cut.png", "gone.png", "skip_unreadable"]),
        (one_class, [], ["only the class 'nought'"]),
        (lambda: keep("unlabeled", 0), [], ["Found no images in", "unlabeled"]),
        (lambda: Path("tested/one").rename("tested/uno"), ["data.target=tested"], ["uno"]),
        (
            lambda: Image.new("1", (14000, 13000)).save("unlabeled/huge.png"),
            [],
            ["huge.png", "178956970"],
        ),
        (lambda: Path("unlabeled").rename("labeled/new"), ["data.target=labeled/new"], ["inside"]),
        (None, ["data.source=unlabeled", "data.target=tested"], ["have no labels"]),
        (None, ["data.source=labelled"], ["labelled does not exist"]),
        (None, ["data.target=null"], ["needs two paths"]),
        (None, ["data.target=./labeled"], ["other than the target"]),
        (None, ["validator=oracle"], ["needs a labeled target"]),
        (None, ["validator=val_accuracy"], ["data.val"]),
        (None, ["data=office31"], ["add data=folders"]),
        (None, ["protocol=standard"], ["published datasets"]),
    ],
)
def test_bad_input_is_named_before_anything_is_written(own, spoil, words, named):
    if spoil:
        spoil()
    message = own.refusal(*words)
    assert all(each in message for each in named), message
    assert not files_under(own.path / "logs")


def test_skipping_unreadable_images_is_counted(own):
    clean = own.plan().run.task.digest
    unreadable()
    plan = own.plan("data.skip_unreadable=true")
    assert (plan.run.task.digest, plan.domains["labeled"].skipped) == (clean, 2)
    assert "skipping 2 unreadable" in own.output


def test_a_collapse_is_flagged_without_labels_also_in_a_student_that_inherits_it(own):
    words = "pretrain.steps=100", "method=minent", "validator=last", "steps=40"
    own.train(*words)
    assert "have collapsed" not in own.output
    ruin = "method.label_weight=0", "method.entropy_weight=1", "optimizer.lr=0.1"
    assert own.train(*words, *ruin, "out=ruined").result["without_labels"]["collapsed"]
    assert "have collapsed" in own.output
    own.train("data=folders", "method=target_kd", "teacher.run=ruined", "method.label_weight=0")
    assert "have collapsed" in own.output


def test_a_model_that_never_learned_is_not_taken_for_a_skewed_target(own):
    run = own.train("pretrain.optimizer.lr=0.5", "optimizer.lr=0.0", "method=mcc")
    assert run.result["without_labels"]["baseline_agreement"] == 1
    assert "have collapsed" in own.output


def test_a_search_selects_on_a_few_labeled_images_and_its_student_is_marked(own):
    own.command = "search"
    best = own.train("method=mcc", "search.trials=2", "data.val=tested", "out=best")
    assert best.result["selection"]["validator"] == "val_accuracy"
    own.command = "train"
    student = own.train("method=target_kd", "teacher.run=best")
    assert student.result["selection"]["uses_target_labels"]
    Path("unlabeled").rename("moved")
    assert "data.target=" in own.refusal("method=target_kd", "teacher.run=best")


def test_it_says_when_adaptation_did_not_beat_source_only(own):
    own.train("optimizer.lr=0.0", "method=mcc")
    assert "Warning: adaptation did not beat source-only" in own.output
