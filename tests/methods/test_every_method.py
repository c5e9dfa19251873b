"""What holds for each file in conf/method/, through the real command."""

import pytest
import torch
from omegaconf import OmegaConf

from shiftlab.cli.config import options
from shiftlab.cli.settings import flatten
from shiftlab.methods.base import Method
from shiftlab.models.files import load_model
from tests.helpers import same_tensors

METHODS = options("method")
OWN_WEIGHTS = {
    "dann": "domain_weight",
    "im": "im_weight",
    "im_dann": "im_weight",
    "mcc": "mcc_weight",
    "mcd": "discrepancy_weight",
    "kd": "kd_weight",
}
TERMS = {
    "source_only": "label",
    "erm": "label",
    "dann": "label src_domain target_domain",
    "im": "label entropy diversity",
    "im_dann": "label src_domain target_domain entropy diversity",
    "mcc": "label mcc",
    "mcd": "a/label1 a/label2 b/label1 b/label2 b/neg_discrepancy c/discrepancy",
    "kd": "label kl",
}


@pytest.mark.parametrize("method", METHODS)
def test_it_trains_its_budget_logs_its_terms_and_searches_existing_keys(project, method):
    run = project.train(f"method={method}", "steps=10", "pretrain.steps=10")
    logged = {key.removeprefix("loss/") for key in run.history[-1] if key.startswith("loss/")}
    assert logged == set(TERMS[method].split())
    assert run.history[-1]["step"] == run.checkpoint["current_step"] == 10
    assert {scheduler["last_epoch"] for scheduler in run.checkpoint["lr_schedulers"]} == {10}

    config = OmegaConf.to_container(OmegaConf.load(run.path / "config.yaml"))
    spaces = [flatten(space) for space in config["search"].values() if space]
    searched = {key.rpartition(".")[0] for space in spaces for key in space}
    assert searched
    assert searched <= set(flatten(config))


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"source_only", "erm"}))
def test_its_own_term_moves_the_trunk(project, method):
    on, off = (
        project.train(f"method={method}", f"method.{OWN_WEIGHTS[method]}={weight}").weights
        for weight in (1, 0)
    )
    assert not torch.equal(on["net.trunk.backbone.0.weight"], off["net.trunk.backbone.0.weight"])


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("method", METHODS)
def test_it_resumes_bit_exactly(project, monkeypatch, method, precision):
    """With dropout, batch norm and augmentation; stopped both on and between validations."""
    command = f"method={method}", "model=small_bn", "augment=crop_flip", "pretrain.validations=4"
    command += (f"trainer.precision={precision}",)
    whole = project.train(*command, "out=whole")

    stops, start_batch = [2, 5], Method.on_train_batch_start

    def stop_once(module, *arguments):
        if stops and module.current_step == stops[0]:
            stops.pop(0)
            raise KeyboardInterrupt
        start_batch(module, *arguments)

    monkeypatch.setattr(Method, "on_train_batch_start", stop_once)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # After Ctrl-C, Lightning ignores it.
    assert project.call(*command, "out=parts", "force=true") == 130
    if method == "source_only":
        monkeypatch.setenv("SHIFTLAB_CACHE", "empty")  # or the finished model would be reused
    assert project.call(*command, "out=parts") == 130
    parts = project.train(*command, "out=parts")

    assert "resuming at 4" in project.output
    assert same_tensors(parts.weights, whole.weights)
    assert parts.model_bytes == whole.model_bytes
    assert parts.history == whole.history
    assert parts.checkpoint["lr_schedulers"] == whole.checkpoint["lr_schedulers"]


@pytest.mark.parametrize("method", METHODS)
def test_it_runs_on_a_vit(project, method):
    run = project.train(f"method={method}", "model.name=test_vit", "data.image_size=32")
    assert load_model(run.path / "model.safetensors").architecture.trunk == "test_vit"


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"source_only"}))
def test_with_a_frozen_trunk_only_the_classifier_moves(project, method):
    command = f"method={method}", "model=small_bn", "model.frozen=true", "validator=last"
    short, long = (
        load_model(project.train(*command, f"steps={steps}").path / "model.safetensors")
        for steps in (4, 8)
    )
    assert same_tensors(short.trunk.state_dict(), long.trunk.state_dict())
    assert not same_tensors(short.head.state_dict(), long.head.state_dict())


@pytest.mark.parametrize(("layer", "width"), [(0, 512), (6, 128), (8, 3)])
def test_the_critic_reads_the_feature_layer(project, layer, width):
    run = project.train("method=dann", f"model.feature_layer={layer}")
    assert run.weights["critic.0.weight"].shape == (16, width)


def test_fused_adam_moves_channels_last_weights_like_plain_adam(project):
    fused, plain = (project.train("method=im", f"optimizer.fused={on}") for on in (True, False))
    torch.testing.assert_close(fused.weights, plain.weights, atol=1e-5, rtol=0)


@pytest.mark.gpu
@pytest.mark.parametrize("method", METHODS)
def test_it_repeats_on_a_gpu(project, method):
    command = f"method={method}", "model=small_bn", "trainer=gpu"
    first = project.train(*command).weights
    assert same_tensors(project.train(*command, "force=true").weights, first)
