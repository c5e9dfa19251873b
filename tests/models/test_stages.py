import pytest
import torch

from shiftlab.models.mixstyle import MixStyle
from shiftlab.models.net import Architecture, build_net
from shiftlab.models.tap import Tap, stages_of
from shiftlab.preprocessing import Preprocessing
from tests.helpers import small_net

SHAPES = {
    "small": [(16, 32, 32), (32, 16, 16)],
    "mlp": [(64, 1, 1)] * 2,
    "wrn_16_2": [(32, 64, 64), (64, 32, 32), (128, 16, 16)],
    "resnet18": [(64, 16, 16), (128, 8, 8), (256, 4, 4), (512, 2, 2)],
    "mobilenetv3_small_100": [(16, 16, 16), (24, 8, 8), (48, 4, 4), (576, 2, 2)],
    "test_convnext": [(24, 16, 16), (32, 8, 8), (48, 4, 4), (64, 2, 2)],
    "test_vit": [(64, 4, 4)] * 4,
    "swin_tiny_patch4_window7_224": [(96, 16, 16), (192, 8, 8), (384, 4, 4), (768, 2, 2)],
}


@pytest.mark.parametrize("trunk", SHAPES)
def test_one_pass_gives_the_logits_and_each_stage_also_from_a_packed_row(trunk):
    net, x = small_net(trunk, 64).eval(), torch.rand(2, 3, 64, 64)
    tap = Tap(net, stages_of(net), range(len(SHAPES[trunk])))
    output = tap(x)
    assert [each.shape[1:] for each in output.maps] == SHAPES[trunk]
    torch.testing.assert_close(output.logits, net(x).logits)
    torch.testing.assert_close(tap(tap.pack(x)), output)


def test_a_vits_stages_are_evenly_spaced_blocks():
    assert stages_of(small_net("vit_tiny_patch16_224", 32)).indices == [2, 5, 8, 11]


@pytest.mark.parametrize("trunk", ["small", "resnet18", "resnet26"])
def test_maps_before_the_activation_survive_a_relu_in_place(trunk):
    net, x = small_net(trunk, 32).eval(), torch.rand(2, 3, 32, 32)
    for layer in net.modules():  # timm starts a block's last batch norm at 0
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_parameters()
    stages = stages_of(net)
    after, before = (Tap(net, stages, range(len(stages)), each)(x).maps for each in (False, True))
    assert all(stage.follows_relu for stage in stages)
    assert all(each.min() < 0 for each in before)
    torch.testing.assert_close([each.relu() for each in before], after)


@pytest.mark.parametrize("trunk", sorted(SHAPES.keys() - {"mlp"}))
def test_mixstyle_mixes_the_channels_of_every_stage_but_the_last_in_training_only(
    trunk, monkeypatch
):
    net, x, mixed = small_net(trunk, 64), torch.rand(2, 3, 64, 64), []
    MixStyle(probability=1, alpha=0.1)(net)
    monkeypatch.setattr("shiftlab.models.mixstyle.mix_style", lambda x, *_: mixed.append(x) or x)
    net.eval()(x)
    assert not mixed
    net.train()(x)
    assert [each.shape[1] for each in mixed] == [shape[0] for shape in SHAPES[trunk][:-1]]


@pytest.mark.parametrize(("trunk", "parameters"), [("wrn_16_2", 691_287), ("wrn_40_2", 2_243_159)])
def test_a_wide_resnet_has_its_published_size(trunk, parameters):
    net = build_net(Architecture(trunk, "linear", tuple("abcdefg"), Preprocessing(16)))
    assert sum(weight.numel() for weight in net.parameters()) == parameters
