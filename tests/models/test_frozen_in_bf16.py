"""A frozen trunk runs in bf16 only where that is native and keeps its features."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import shiftlab
from shiftlab import hardware
from shiftlab.config.settings import effective
from shiftlab.data.pixels import open_pixels, unit_range
from shiftlab.experiment.plan import make_plan
from shiftlab.training.scoring import logits_of

FROZEN = "method=im", "model.frozen=true", "pretrain.frozen=true", "model.classifier=linear"


@pytest.fixture
def native(monkeypatch):
    def set_native(is_native):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: is_native)

    monkeypatch.setattr(hardware, "MIN_PARAMETERS_FOR_BF16", 10_000)
    set_native(True)
    return set_native


def in_bf16(run):
    return shiftlab.load(run.path).net.architecture.trunk_in_bf16


def test_predict_gives_what_the_test_saw(project, native):
    words = *FROZEN, "model=mlp_wide"
    run = project.train(*words)
    assert in_bf16(run)
    model = shiftlab.load(run.path)
    (part,) = make_plan(effective(project.config(*project.words(*words)[1:]))).run.task.test
    files = [part.images.describe(row) for row in part.rows]
    with torch.no_grad():
        exact = model(unit_range(open_pixels(part, model.preprocessing).take(part.rows))).softmax(1)

    def answers():
        predicted = [list(each.probabilities.values()) for each in model.predict(files)]
        tested = torch.cat([*logits_of(model.net, [part], torch.device("cpu"), "domain")])
        calibrated = (tested / model.trust.temperature).softmax(1)
        assert np.allclose(predicted, calibrated, rtol=0, atol=1e-6)
        return abs(torch.tensor(predicted) - exact).max()

    assert 1e-5 < answers() < 0.02
    native(False)  # The cached features of the other arithmetic must not serve.
    assert answers() < 1e-6


@pytest.mark.parametrize("word", ["trainer.precision=32-true", "model.frozen=false", "seed=0"])
def test_it_stays_in_float32_if_asked_or_trained_or_not_native(project, native, word):
    native(word != "seed=0")
    words = [each for each in FROZEN if each.partition("=")[0] != word.partition("=")[0]]
    assert not in_bf16(project.train(*words, "model=mlp_wide", word))


def test_it_stays_in_float32_for_images_that_barely_differ(project, native):
    random = np.random.default_rng(0)
    background = random.integers(0, 250, (20, 20, 3), np.uint8)
    for file in sorted(Path("data").rglob("*.png")):
        Image.fromarray(background + random.integers(0, 3, (20, 20, 3), np.uint8)).save(file)
    assert not in_bf16(project.train(*FROZEN, "model=mlp_wide"))
