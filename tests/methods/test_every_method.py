"""What holds for each file in conf/method/, through the real command."""

import shutil

import pytest
import torch
from omegaconf import OmegaConf
from torch import nn

from shiftlab.cli import assemble
from shiftlab.cli.config import options
from shiftlab.cli.settings import flatten
from shiftlab.methods.base import Method
from shiftlab.models.files import load_model, snapshot
from tests.helpers import DISTILLERS, REPOSITORY, digit_image, same_tensors

METHODS = options("method")
ADAPTERS = [method for method in METHODS if method not in DISTILLERS]
# The standard protocol's half of the walk runs in bf16, which covers both precisions in one walk.
WALK = [(method, "protocol=reality_check trainer.precision=32-true") for method in ADAPTERS]
WALK += [(method, "protocol=standard trainer.precision=bf16-mixed") for method in ADAPTERS]
WALK += [(method, "trainer.precision=32-true") for method in DISTILLERS]
NEED_PIXELS = {"dmada", "dmrl", "drcn", "dsbn", "fixmatch", "gta", "sentry", "vada"}
# So that gated terms are active within eight steps.
OPEN_GATES = {
    "adda": "method.threshold=0",
    "atda": "method.threshold=0 method.rounds=1",
    "fixmatch": "method.threshold=0",
}


def command(method, words=""):
    return f"method={method} model=small_bn {OPEN_GATES.get(method, '')} {words}".split()


def watch_terms(monkeypatch):
    """The returned dict tells, per term, whether it ever gave any weight a gradient."""
    has_gradient, total = {}, Method.total

    def watched(module, losses, phase=""):
        weights = [weight for weight in module.parameters() if weight.requires_grad]
        for name, term in losses.items():
            label = f"{phase}/{name}".lstrip("/")
            if not has_gradient.get(label):
                found = torch.autograd.grad(term, weights, retain_graph=True, allow_unused=True)
                has_gradient[label] = any(each is not None and each.any() for each in found)
        return total(module, losses, phase)

    monkeypatch.setattr(Method, "total", watched)
    return has_gradient


def silence_own_terms(monkeypatch):
    total = Method.total

    def labels_only(module, losses, phase=""):
        return total(module, {k: v * k.startswith("label") for k, v in losses.items()}, phase)

    monkeypatch.setattr(Method, "total", labels_only)


def stop_once(monkeypatch, method, step):
    start_batch, pending = Method.on_train_batch_start, [step]

    def stopping(module, *arguments):
        is_pretraining = type(module).__name__ in ("SourceOnly", "ERM")
        if pending == [module.current_step] and is_pretraining == (
            method in ("source_only", "erm")
        ):
            pending.clear()
            raise KeyboardInterrupt
        start_batch(module, *arguments)

    monkeypatch.setattr(Method, "on_train_batch_start", stopping)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # After Ctrl-C, Lightning ignores it.


@pytest.mark.parametrize(("method", "setting"), WALK)
def test_it_trains_its_terms_move_the_model_and_it_resumes_exactly(
    project, monkeypatch, method, setting
):
    """With dropout, batch norm and augmentation, over several target epochs."""
    words = command(method, f"{setting} pretrain.validations=4")
    stop_once(monkeypatch, method, step=7)
    assert project.call(*words, "out=parts") == 130
    parts = project.train(*words, "out=parts")
    assert "resuming at 6" in project.output

    with monkeypatch.context() as patch:
        has_gradient = watch_terms(patch)
        whole = project.train(*words, "out=whole", "force=true")
    assert same_tensors(parts.weights, whole.weights)
    assert parts.model_bytes == whole.model_bytes
    assert parts.history == whole.history
    assert parts.checkpoint["lr_schedulers"] == whole.checkpoint["lr_schedulers"]

    assert whole.history[-1]["step"] == whole.result["steps_trained"] == 8
    stage = 4 if method == "dsbn" else 8
    assert {each["last_epoch"] for each in whole.checkpoint["lr_schedulers"]} == {stage}
    logged = {key[5:] for row in whole.history for key in row if key.startswith("loss/")}
    assert has_gradient == dict.fromkeys(logged, True)

    if logged != {"label"}:
        silence_own_terms(monkeypatch)
        without = project.train(*words, "out=without").weights
        first_layer = "net.trunk.backbone.0.weight"
        assert not torch.equal(without[first_layer], whole.weights[first_layer])

    config = OmegaConf.to_container(OmegaConf.load(whole.path / "config.yaml"))
    spaces = [flatten(space) for space in config["search"].values() if space]
    searched = {key.rpartition(".")[0] for space in spaces for key in space}
    assert searched
    assert searched <= set(flatten(config))


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("method", METHODS)
def test_it_stays_finite_on_two_classes_identical_features_and_huge_logits(
    project, monkeypatch, method, precision
):
    for folder in project.office.glob("*/images/two"):
        shutil.rmtree(folder)
    for path in project.office.rglob("*.png"):
        digit_image(0, 0).save(path)
    build, gradients = assemble.build_method, []

    def rigged(*arguments):
        module = build(*arguments)
        for layer in module.modules():
            if isinstance(layer, nn.Dropout):
                layer.p = 0
            elif isinstance(layer, nn.Linear) and layer.out_features <= 2:
                layer.bias.data = torch.tensor([100.0, -100.0])[: layer.out_features]
        for weight in module.parameters():
            if weight.requires_grad:
                weight.register_hook(gradients.append)
        return module

    monkeypatch.setattr(assemble, "build_method", rigged)
    budget = "steps=4 validations=1 pretrain.steps=1 augment=identity"
    project.train(*command(method, f"{budget} trainer.precision={precision}"))  # or it diverges
    assert gradients
    assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("method", METHODS)
def test_it_runs_on_a_vit_at_the_other_feature_layer(project, method):
    config = project.config(f"method={method}")
    layer = {0: 6, 6: 0, 8: 8}[config["model"]["feature_layer"]]
    words = command(
        method,
        f"model.name=test_vit data.image_size=32 model.feature_layer={layer} "
        "steps=2 pretrain.steps=1",
    )
    if method == "dsbn":
        assert "DSBN needs batch norm" in project.refusal(*words)
        words.remove("model.name=test_vit")
    assert project.train(*words, "validator=last").result["selection"]["step"] > 0


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"source_only"}))
def test_with_a_frozen_trunk_only_the_classifier_moves_or_it_refuses(project, monkeypatch, method):
    words = command(method, "model.frozen=true validator=last validations=1")
    if method in NEED_PIXELS:
        assert "needs the images" in project.refusal(*words)
        assert "Training" not in project.output
        return
    given, build = [], assemble.assemble

    def watched(*arguments, **keywords):
        training = build(*arguments, **keywords)
        given.append((snapshot(training.frozen_trunk), snapshot(training.method.net)))
        return training

    monkeypatch.setattr("shiftlab.cli.execute.assemble", watched)
    run = project.train(*words)
    ((trunk, classifier),) = given
    assert same_tensors(load_model(run.path / "model.safetensors").trunk.state_dict(), trunk)
    assert not same_tensors({name: run.weights[f"net.{name}"] for name in classifier}, classifier)


@pytest.mark.parametrize(
    "method", ["gvb", "swd", "star", "symnets", "adda", "dsbn", "dmada", "atda"]
)
def test_the_saved_model_is_the_one_that_was_validated(project, method):
    """These predict with something other than their Net. Here the oracle scores the test set."""
    run = project.train(*command(method, "protocol=standard steps=30 validations=1"))
    assert run.result["test"]["accuracy"] == run.history[-1]["validator/oracle"]


@pytest.mark.parametrize("method", METHODS)
def test_it_is_in_the_manual(method):
    assert f"`{method}`" in (REPOSITORY / "docs" / "methods.md").read_text(encoding="utf-8")


@pytest.mark.gpu
@pytest.mark.parametrize("method", METHODS)
def test_it_repeats_on_a_gpu(project, method):
    words = command(method, "trainer=gpu")
    first = project.train(*words).weights
    assert same_tensors(project.train(*words, "force=true").weights, first)
