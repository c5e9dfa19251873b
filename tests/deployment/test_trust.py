"""Calibrated confidence, the accuracy's range and interval, and the flag for unknown images."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from scipy.stats import binom, binomtest
from sklearn.metrics import roc_auc_score
from torch.nn.functional import one_hot

import shiftlab
from shiftlab.models.trust import Familiar
from shiftlab.reports.mistakes import Answer, reliability
from shiftlab.training.confidence import beliefs_of, estimate, fitted_temperature
from shiftlab.training.looks import Seen
from shiftlab.training.scoring import interval
from tests.helpers import digit_image
from tests.own_data.folders import read_rows


def blobs(count, spread, seed, shift=0.0):
    random = torch.Generator().manual_seed(seed)
    labels = torch.randint(4, [count], generator=random)
    vectors = one_hot(labels, 8) + spread * torch.randn(count, 8, generator=random)
    return vectors + shift * (torch.arange(8) == 7), labels


def judge_of(target):
    (source, labels), (held_out, truth) = blobs(400, 0.35, 0), blobs(400, 0.35, 1)
    return SimpleNamespace(
        familiar=Familiar.of(source, labels, 4).accepting(held_out),
        held_out=Seen(held_out, 50 * held_out[:, :4]),
        held_out_labels=truth,
        target=Seen(target, 50 * target[:, :4]),
    )


def test_the_interval_holds_any_accuracy_95_times_in_100():
    low, high = np.array([interval(right, 50) for right in range(51)]).T
    assert interval(41, 50) == pytest.approx(binomtest(41, 50).proportion_ci())
    for p in np.linspace(0, 1, 201):
        assert binom.pmf(np.arange(51), 50, p)[(low <= p) & (p <= high)].sum() >= 0.95


def test_the_temperature_that_made_the_labels_is_found_again():
    random = torch.Generator().manual_seed(0)
    logits = 6 * torch.randn(4000, 5, generator=random)
    labels = (logits / 3).softmax(dim=1).multinomial(1, generator=random)[:, 0]
    assert fitted_temperature(logits, labels) == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_the_range_holds_a_near_targets_accuracy_and_a_far_one_gets_none(seed):
    target, truth = blobs(500, 0.35, seed)
    judge, answers = judge_of(target), target[:, :4].argmax(dim=1)
    found = estimate(answers, judge, beliefs_of(judge))
    assert found.is_near
    assert found.range[0] < (answers == truth).double().mean() < found.range[1]
    assert found.range[1] - found.range[0] < 0.2
    assert not estimate((answers + 1) % 4, judge, beliefs_of(judge)).is_near
    far = judge_of(blobs(500, 0.35, seed, shift=4.0)[0])
    assert not estimate(answers, far, beliefs_of(far)).is_near


def test_a_model_that_fails_on_the_source_is_not_trusted_on_the_target():
    target = blobs(500, 0.35, 2)[0]
    judge = judge_of(target)
    judge.held_out_labels = judge.held_out_labels.where(torch.arange(400) % 5 == 0, 0)
    on_source = (judge.held_out.logits.argmax(dim=1) == judge.held_out_labels).double().mean()
    found = estimate(target[:, :4].argmax(dim=1), judge, beliefs_of(judge))
    assert found.accuracy == pytest.approx(on_source + 0.1)


@pytest.mark.parametrize("count", [4, 19, 100])
def test_false_alarms_stay_at_the_stated_rate(count):
    means, new = Familiar.of(*blobs(400, 0.3, 0), 4), blobs(500, 0.3, 1)[0]
    flags = [means.accepting(blobs(count, 0.3, seed)[0]) for seed in range(2, 302)]
    stated = flags[0].false_alarms
    assert stated == max(0.05, 1 / (count + 1))
    assert np.mean([each.share_unknown(new) for each in flags]) == pytest.approx(stated, rel=0.2)


def test_the_calibration_error_of_a_worked_example():
    said = [("a", 1.0), ("b", 0.9), ("a", 0.55), ("a", 0.55)]
    answers = [Answer(Path(), "a", label, confidence, None, None) for label, confidence in said]
    assert reliability(answers).error == pytest.approx((abs(0.95 - 0.5) + abs(0.55 - 1)) / 2)


def test_predict_python_and_an_export_give_one_calibrated_confidence(own):
    run = own.train("pretrain.steps=60")
    model, files = shiftlab.load(run.path), sorted(Path("unlabeled").iterdir())
    assert own.shiftlab("predict", run.path, *files, "--out", "p.csv") == 0
    written = [float(row["confidence"]) for row in read_rows(Path("p.csv"))]
    seen = run.result.without_labels
    assert np.mean(written) == pytest.approx(seen.estimated_accuracy, abs=1e-4)
    flags = [row["unknown"] == "true" for row in read_rows(Path("p.csv"))]
    assert np.mean(flags) == pytest.approx(seen.unknown_share)

    pixels = np.stack([model.preprocessing.resize(Image.open(file)) for file in files])
    with torch.no_grad():
        as_module = model(torch.tensor(pixels).permute(0, 3, 1, 2) / 255).softmax(dim=1).numpy()
    session = onnxruntime.InferenceSession(model.export("m.onnx").path)
    for probabilities in (as_module, session.run(None, {"images": pixels})[0]):
        assert probabilities.max(axis=1) == pytest.approx(written, abs=1e-3)


def test_evaluate_scores_the_flag_and_shows_the_mistakes(own):
    run = own.train("pretrain.steps=60")
    shutil.copytree("labeled", "new")
    Path("new/<b>noise").mkdir()
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 255, (5, 20, 20, 3))):
        Image.fromarray(pixels.astype(np.uint8)).save(f"new/<b>noise/{number}.png")
    shutil.move("new/one/0.png", "new/two/a-one.png")
    assert own.shiftlab("evaluate", run.path, "new", "--report", "new/r", "--out", "s.json") == 0
    assert "does not know: <b>noise" in own.output

    scores, said = json.loads(Path("s.json").read_text()), shiftlab.load(run.path).predict("new")
    is_noise = [each.path.parent.name == "<b>noise" for each in said]
    auroc = roc_auc_score(is_noise, [-each.likeness for each in said])
    assert (scores["n"], scores["unknown"]["n"]) == (30, 5)
    assert scores["unknown"]["auroc"] == pytest.approx(auroc)
    assert auroc > 0.9

    wrong = sorted((p for p in said if p.label != p.path.parent.name), key=lambda p: -p.confidence)
    rows, page = read_rows(Path("new/r/mistakes.csv")), Path("new/r/index.html").read_text()
    assert [row["path"] for row in rows] == [str(each.path.absolute()) for each in wrong]
    assert "a-one.png" in page
    assert (page.count("image/jpeg"), page.count("image/png")) == (len(wrong), 2)
    assert "<b>noise" not in page.replace("&lt;b&gt;noise", "")


def test_without_held_out_source_images_nothing_is_flagged(own):
    for image in Path("labeled").glob("*/[1-9].png"):
        image.unlink()
    run = own.train("data.cache_images=false")
    assert {each.unknown for each in shiftlab.load(run.path).predict("unlabeled")} == {None}


def test_the_summary_says_when_much_of_the_target_is_unknown_and_a_report_shows_it(own):
    for number, file in enumerate(sorted(Path("unlabeled").iterdir())):
        digit_image(7, number, (0, 1, 0)).rotate(90).save(file)
    seen = own.train("pretrain.steps=60", "out=run").result.without_labels
    assert "lie far from every labeled class" in own.output
    assert "too far from the source to tell" in own.output
    assert own.shiftlab("report", "run") == 0
    (row,) = read_rows(Path("report/estimates-unlabeled.csv"))
    assert row["estimated accuracy"] == "too far to tell"
    assert float(row["flagged as unknown"]) == pytest.approx(100 * seen.unknown_share)
    shares = read_rows(Path("report/shares-unlabeled.csv"))
    assert {each["class"]: float(each["predicted by run"]) for each in shares} == pytest.approx(
        {name: 100 * each.predicted_share for name, each in seen.classes.items()}
    )
    assert "untested" not in Path("report/index.html").read_text()
