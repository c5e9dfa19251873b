import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from shiftlab.errors import UserError
from shiftlab.models.critics import discriminator
from shiftlab.models.files import load_model, save_model, snapshot
from shiftlab.models.heads import fresh_copy
from shiftlab.models.teacher import Teacher
from shiftlab.models.trunks import build_trunk
from tests.helpers import small_net


def linear_shapes(module):
    return [(m.in_features, m.out_features) for m in module.modules() if isinstance(m, nn.Linear)]


def test_the_papers_nets_have_the_papers_shapes():
    assert linear_shapes(small_net("lenet", 32)) == [(1200, 256), (256, 128), (128, 3)]
    assert linear_shapes(discriminator(128, width=2048, batch_norm=False)) == [
        (128, 2048),
        (2048, 2048),
        (2048, 1),
    ]


@pytest.mark.parametrize(("layer", "width"), [(0, 512), (6, 128), (8, 3)])
def test_a_feature_layer_changes_the_features_and_not_the_logits(layer, width):
    net, x = small_net().eval(), torch.rand(4, 3, 16, 16)
    cut = net.at_feature_layer(layer)
    assert torch.equal(cut(x).logits, net(x).logits)
    assert cut(x).features.shape == (4, width) == (4, cut.feature_width)
    assert torch.equal(cut(x).features, net(x).logits.softmax(dim=1)) == (layer == 8)


@pytest.mark.parametrize(
    ("name", "size", "width"),
    [
        ("mobilenetv3_small_100", 32, 1024),  # timm's num_features says 576
        ("test_efficientnet", 32, 256),
        ("test_vit", 48, 64),  # made for 160 px
    ],
)
def test_any_timm_trunk_is_sized_by_a_dry_run(name, size, width):
    assert build_trunk(name, size, pretrained=False)[1] == width


def test_each_trunk_normalises_with_its_own_statistics():
    assert build_trunk("test_vit", 32, False)[0].mean.flatten().tolist() == [0.5] * 3
    assert build_trunk("lenet", 32, False)[0].mean[0].item() == pytest.approx(0.485)


@pytest.mark.parametrize("trunk", ["small_bn", "test_resnet", "test_vit"])
@pytest.mark.parametrize("two_heads", [False, True])
def test_a_saved_model_predicts_as_before(tmp_path, trunk, two_heads):
    net, x = small_net(trunk, 32, feature_layer=6), torch.rand(4, 3, 32, 32)
    net(x)  # moves the batch-norm statistics
    if two_heads:
        net = net.with_twin(fresh_copy(net.head))
    save_model(tmp_path / "model", net.architecture, snapshot(net))
    loaded = load_model(tmp_path / "model")
    assert loaded.architecture == net.architecture
    assert torch.equal(loaded(x).logits, net.eval()(x).logits)


def test_other_files_are_not_loaded_as_models(tmp_path):
    torch.save(small_net(), tmp_path / "pickle")
    save_file({"weight": torch.zeros(1)}, tmp_path / "foreign")
    for name in ("pickle", "foreign", "absent"):
        with pytest.raises(UserError, match="not a readable shiftlab model"):
            load_model(tmp_path / name)


def test_a_teacher_reads_the_students_images_at_its_own_size():
    assert Teacher(small_net("lenet", 32))(torch.rand(2, 3, 16, 16)).logits.shape == (2, 3)
