import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import interpolate

from shiftlab.analysis.cka import linear_cka
from shiftlab.analysis.densities import Integral, Sample
from shiftlab.analysis.gradcam import grad_cam
from shiftlab.analysis.shift import paired_ids
from shiftlab.data.domain import ImageArray
from tests.helpers import CLASSES, small_net

SEEDS = st.integers(0, 2**16)


@given(SEEDS)
def test_cka_is_symmetric_and_ignores_rotation_scale_and_offset(seed):
    torch.manual_seed(seed)
    x, y, rotation = torch.randn(20, 5), torch.randn(20, 3), torch.randn(5, 5).svd().U
    assert 0 <= linear_cka(x, y) == pytest.approx(linear_cka(y, x))
    assert linear_cka(x, y) < 1
    assert linear_cka(x, 3 * x @ rotation + 7) == pytest.approx(1)


@given(SEEDS, st.integers(1, 40))
def test_the_two_sides_get_the_same_classes_and_no_image_twice(seed, limit):
    random = np.random.default_rng(seed)
    y = random.integers(4, size=50)
    ids = paired_ids(y, 30, limit, random)
    possible = np.minimum(*(np.bincount(side, minlength=4) for side in (y[:30], y[30:]))).sum()
    assert len(np.unique(ids)) == ids.size == 2 * min(limit, possible)
    assert (y[ids[0]] == y[ids[1]]).all()
    assert ids[0].max() < 30 <= ids[1].min()


@pytest.mark.parametrize(
    ("centres", "expected"),
    [([0, 9], (0, 0)), ([60, 69], (1, 0)), ([9, 0], (0, 1))],
    ids=["the same", "elsewhere", "classes swapped"],
)
def test_shifts_whose_size_is_known(centres, expected):
    random, y = np.random.default_rng(0), np.arange(4000) % 2
    p, q = (Sample(random.normal(np.take(c, y))[:, None], y) for c in ([0, 9], centres))
    shift = Integral(2000, 1e-3, 1e-3)(p, q, random)
    assert shift == pytest.approx(expected, abs=0.1)


def test_one_class_has_no_correlation_shift():
    random, y = np.random.default_rng(0), np.zeros(50)
    p, q = (Sample(random.normal(size=(50, 2)), y) for _ in "pq")
    assert math.isnan(Integral(100, 1e-12, 5e-4)(p, q, random).correlation)


@pytest.mark.parametrize(
    ("trunk", "size", "layer"),
    [("small", 16, "5"), ("test_resnet", 64, "layer4"), ("test_vit", 48, "blocks.4")],
)
@pytest.mark.parametrize("label", [None, "two"])
def test_gradcam_is_its_equation(trunk, size, layer, label):
    """A ViT's map is the input of its last block, less the class token."""
    net, kept = small_net(trunk, size).eval(), []
    pixels = np.random.default_rng(0).integers(256, size=(6, size, size, 3), dtype=np.uint8)
    found = grad_cam(net, ImageArray(pixels), label)

    net.trunk.backbone.get_submodule(layer).register_forward_hook(lambda *io: kept.append(io[2]))
    logits = net(torch.tensor(pixels).permute(0, 3, 1, 2) / 255).logits
    classes = logits.argmax(dim=1) if label is None else torch.full((6,), 2)
    maps = kept[0], *torch.autograd.grad(logits[range(6), classes].sum(), kept)
    if trunk == "test_vit":
        maps = [each[:, 1:].mT.unflatten(2, (3, 3)) for each in maps]
    cam = (maps[1].mean(dim=(2, 3), keepdim=True) * maps[0]).sum(dim=1, keepdim=True).relu()
    cam = interpolate(cam.detach(), size, mode="bilinear")[:, 0]
    expected = (cam / cam.amax(dim=(1, 2), keepdim=True)).nan_to_num()
    assert expected.any()
    torch.testing.assert_close(
        torch.stack([each.heat for each in found]), expected, rtol=0, atol=1e-4
    )
    assert [each.explained for each in found] == [CLASSES[n] for n in classes]
