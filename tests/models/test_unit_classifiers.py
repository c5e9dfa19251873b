"""The classifiers for a frozen trunk, which read centred features of one length."""

import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import shiftlab
from shiftlab.models.files import load_model
from shiftlab.models.heads import FEATURE_LENGTH, linear, unit_linear
from tests.own_data.folders import Own, paths_in

FROZEN = "model.name=test_vit", "data.image_size=32", "model.frozen=true", "pretrain.frozen=true"


def trained(head, x, y):
    optimizer = torch.optim.SGD(head.parameters(), 1e-2, momentum=0.9)
    for _ in range(50):
        optimizer.zero_grad()
        cross_entropy(head(x), y).backward()
        optimizer.step()
    return head


def test_directions_that_the_source_never_uses_do_not_sway_a_unit_linear_head():
    torch.manual_seed(0)
    y = torch.arange(300) % 3
    source = 10 * nn.functional.one_hot(y, 64).float()
    target = source / 4 + nn.functional.pad(5 * torch.randn(300, 61), (3, 0))
    plain, unit = (trained(make(64, 3), source, y)(target) for make in (linear, unit_linear))
    assert (plain.argmax(dim=1) == y).float().mean() < 0.8
    assert torch.equal(unit.argmax(dim=1), y)


@pytest.mark.parametrize(
    ("words", "classifiers"),
    [
        ("data=folders", {"model": "unit_mlp"}),
        ("data=folders model.frozen=false", {"model": "mlp"}),
        ("data=folders pretrain.frozen=false", {"model": "mlp"}),
        ("data=folders method=target_kd", {"model": "linear", "teacher": "unit_linear"}),
        ("experiment=laptop_pacs teacher.frozen=true", {"teacher": "unit_linear"}),
        ("method=erm data=pacs model.frozen=true", {"model": "unit_linear"}),
        ("experiment=paper_kd_pacs", {"model": "linear", "teacher": "linear"}),
        ("experiment=paper_office31", {"model": "mlp"}),
        ("experiment=reality_check", {"model": "mlp"}),
    ],
)
def test_frozen_trunks_get_them_and_the_papers_keep_their_nets(project, words, classifiers):
    config = project.config(*words.split())
    assert {key: config[key]["classifier"] for key in classifiers} == classifiers


def test_the_centre_is_the_sources_mean_and_travels_with_the_model(project):
    own = Own(project)
    run = own.train(*FROZEN, "method=mcc", "validator=last", "pretrain.steps=40")
    assert load_model(run.path / "model.safetensors").architecture.classifier == "unit_mlp"
    model, seen = shiftlab.load(run.path), []
    unit = model.net.neck[0]
    unit.register_forward_hook(lambda _, inputs, output: seen.append((*inputs, output)))
    model.predict(paths_in(own.plan(*FROZEN).run.task.src_train))
    features, units = map(torch.cat, zip(*seen, strict=True))
    torch.testing.assert_close(unit.centre, features.mean(dim=0))
    assert units.norm(dim=1).tolist() == pytest.approx([FEATURE_LENGTH] * len(units))

    assert own.shiftlab("predict", run.path, "unlabeled", "--out", "p.csv") == 0, own.output
    for format in ("onnx", "torch"):  # An export checks itself against the model.
        assert own.shiftlab("export", run.path, "--format", format, "--out", format) == 0, (
            own.output
        )


@pytest.mark.parametrize("method", ["adda", "afn", "atda", "dann_fl8", "mcd", "shot", "star"])
def test_methods_that_need_hidden_layers_train_on_own_folders(project, method):
    assert Own(project).train(*FROZEN, f"method={method}").result["status"] == "ok"


def test_a_trunk_that_trains_is_refused(project):
    assert "pretrain.frozen=true, or choose mlp" in project.refusal("model.classifier=unit_mlp")
