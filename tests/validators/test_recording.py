"""Validators inside real trainings."""

import math
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
import torch

from shiftlab.methods.base import Method
from shiftlab.runs.folder import RunFolder
from shiftlab.runs.stored import StoredRun
from shiftlab.validators.mixval import MixVal
from shiftlab.validators.pool import Pool
from tests.helpers import same_tensors, write_office
from tests.validators.examples import PER_CHECKPOINT, validator

TRAINED = "pretrain.steps=60", "pretrain.optimizer.lr=0.003", "model.feature_layer=6"
ALL = [f"+validator@recorded.{name}={name}" for name in [*PER_CHECKPOINT, "ems"] if name != "im"]


def pool_of(run):
    return Pool.of([StoredRun(RunFolder(run.path), run.result)])


@pytest.fixture
def larger(project):
    """With the 20 target rows that the Hopkins statistic needs, and some to spare."""
    write_office(project.path / "larger", per_class=20)
    return f"data.root={project.path / 'larger'}", *TRAINED


def test_recording_all_changes_no_weight_and_takes_one_pass_a_split(project, larger, monkeypatch):
    plain = project.train("method=dann", *larger)
    rows, step = Counter(), Method.validation_step

    def counted(self, batch, *arguments):
        rows[batch.split, self.current_step] += len(batch.x)
        return step(self, batch, *arguments)

    monkeypatch.setattr(Method, "validation_step", counted)
    mlp = "+validator@recorded.dev_mlp=dev", "recorded.dev_mlp.classifier=mlp"
    run = project.train("method=dann", *larger, *ALL, *mlp)

    assert same_tensors(run.weights, plain.weights)
    assert run.model_bytes == plain.model_bytes
    sizes = {"src_train": 96, "src_val": 24, "target_train": 48}
    assert rows == {(split, n): size for split, size in sizes.items() for n in (0, 2, 4, 6, 8)}
    for row in run.history:
        assert [n for n in [*PER_CHECKPOINT, "dev_mlp"] if math.isnan(row[f"validator/{n}"])] == []
        assert sum(key.startswith("signal/") for key in row) == 5
        assert "validator/ems" not in row


def test_kept_outputs_score_as_recorded(project, larger, monkeypatch):
    monkeypatch.setattr("shiftlab.validators.matrix.IN_MEMORY_BYTES", 0)
    with patch.object(np, "memmap", wraps=np.memmap) as mapped:
        run = project.train("method=mcd", *larger, *ALL, "outputs.features=true")
    assert any(call.kwargs.get("shape") == (48, 128) for call in mapped.call_args_list)
    pool = pool_of(run)
    assert len(pool) == 5
    for name in {*PER_CHECKPOINT, "ems"} - {"mixval"}:
        scorer = validator(name, pool.target_labels())
        for row, recorded in enumerate(run.history):
            for key, value in scorer.logged(pool.checkpoint(row)).items():
                assert value == pytest.approx(recorded[key], rel=0.01, abs=0.002), key


@pytest.mark.parametrize(
    ("words", "axes"),
    [("method=dann model.frozen=true", 2), ("method=dsbn model=small_bn", 4)],
    ids=["frozen features", "images through a net per domain"],
)
def test_mixval_probes_the_model_and_inputs_that_were_validated(project, monkeypatch, words, axes):
    steps, score = [], MixVal.score

    def checked(self, checkpoint):
        rows = torch.tensor([5, 0, 17])
        x, validated = checkpoint.live.target_inputs(rows), checkpoint.splits["target_train"].logits
        assert x.dim() == axes
        torch.testing.assert_close(checkpoint.live.logits(x), validated[rows])
        steps.append(checkpoint.step)
        return score(self, checkpoint)

    monkeypatch.setattr(MixVal, "score", checked)
    project.train(*words.split(), "model.feature_layer=6", "+validator@recorded.mixval=mixval")
    assert steps == [0, 2, 4, 6, 8]


def test_ems_selects_by_what_it_learned_on_another_task(project, larger):
    assert "validator.fit_on=" in project.refusal("method=dann", *larger, "validator=ems")
    assert not project.runs()
    task = "method=dann", *larger, "data.source=amazon", "validations=8"
    other = project.train(*task, "data.target=dslr", "outputs.features=true")
    selecting = "validator=ems", "validator.fit_on=logs", "validator.source_threshold=0"
    assert "other than dslr" in project.refusal(*task, "data.target=dslr", *selecting)

    run = project.train(*task, "data.target=webcam", *selecting)
    predicted = pool_of(run).scores(validator("ems").fitted_on([pool_of(other)]))
    assert run.result["selection"]["step"] == run.history[predicted.argmax()]["step"]
    assert run.result["selection"]["score"] == pytest.approx(predicted.max())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("validator=snd validator.temperature=0", "validator.temperature must be a number above 0"),
        ("+validator@recorded.a=dev recorded.a.max_rows=0", "recorded.a.max_rows must be a whole"),
        ("pretrain.validator=dev pretrain.validator.max_rows=0", "pretrain.validator.max_rows"),
        ("protocol=standard validator=bnm validator.source=src_val", "validator.reads_source=true"),
    ],
)
def test_a_bad_setting_is_refused_before_training(project, words, message):
    assert message in project.refusal("method=dann", *words.split())
    assert not project.runs()
