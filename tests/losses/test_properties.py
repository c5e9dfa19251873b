import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shiftlab.losses.adversarial import TARGET, domain_bce, reverse_gradient
from shiftlab.losses.confusion import class_confusion
from shiftlab.losses.discrepancy import l1_discrepancy
from shiftlab.losses.information import diversity, entropy, information
from shiftlab.losses.logit_matching import (
    batch_gram_gap,
    class_gram_gap,
    decoupled_kl,
    pearson_gap,
    standardized,
)
from shiftlab.losses.soft_targets import soft_kl

LOSSES = {
    "entropy": entropy,
    "diversity": diversity,
    "confusion": lambda z: class_confusion(z, 0.2),
    "l1": lambda z: l1_discrepancy(z, -z),
    "kl": lambda z: soft_kl(z, -z.detach(), 1.0),
    "dkd": lambda z: decoupled_kl(z, -z.detach(), z.argmin(dim=1), 1.0).sum(),
    "mlld": lambda z: batch_gram_gap(z, -z.detach(), [1, 4]) + class_gram_gap(z, -z.detach(), [1]),
    "logit_std": lambda z: soft_kl(standardized(z), standardized(-z.detach()), 2.0),
    "dist": lambda z: pearson_gap(z, -z.detach(), 1.0, 0) + pearson_gap(z, -z.detach(), 1.0, 1),
    "domain": lambda z: domain_bce(z, TARGET),
}
HARD_LOGITS = {
    "collapsed": torch.tensor([[100.0, -100, -100]] * 4),
    "two classes": torch.tensor([[100.0, -100], [-100, 100]]),
    "identical": torch.zeros(4, 3),
    "one row": torch.tensor([[100.0, -100, 0]]),
}


@st.composite
def logits(draw):
    shape = draw(st.integers(1, 9)), draw(st.integers(2, 6))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 999)))
    return torch.randn(shape, generator=generator).double() * draw(st.sampled_from([0.1, 3, 100]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("kind", HARD_LOGITS)
@pytest.mark.parametrize("name", LOSSES)
def test_value_and_gradient_are_finite_on_extreme_logits(name, kind, dtype):
    z = HARD_LOGITS[kind].to(dtype).clone().requires_grad_()
    with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
        value = LOSSES[name](z)
    value.backward()
    assert value.dtype == torch.float32
    assert value.isfinite()
    assert z.grad.isfinite().all()


@pytest.mark.parametrize("name", LOSSES)
@given(z=logits())
def test_the_order_of_rows_and_classes_does_not_matter(name, z):
    assert LOSSES[name](z.flip(0, 1)).item() == pytest.approx(LOSSES[name](z).item(), abs=1e-9)


@given(z=logits())
def test_bounds(z):
    assert -1e-9 <= information(z) <= math.log(z.shape[1]) + 1e-9
    assert -1e-9 <= class_confusion(z, 2.5) <= 1 + 1e-9
    assert soft_kl(z, z.flip(1), 4.0) >= -1e-9
    assert soft_kl(z, z + 7, 4.0).item() == pytest.approx(0, abs=1e-9)


def test_confident_balanced_predictions_are_best_and_collapse_is_not():
    balanced = 100 * torch.eye(3)
    assert information(balanced).item() == pytest.approx(math.log(3))
    assert class_confusion(balanced, 1.0).item() == pytest.approx(0)
    assert information(HARD_LOGITS["collapsed"]).item() == pytest.approx(0)
    assert class_confusion(HARD_LOGITS["collapsed"], 1.0).item() == pytest.approx(2 / 3)


def test_reversal_keeps_the_value_and_scales_the_gradient():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = reverse_gradient(x, 0.5)
    y.square().sum().backward()
    assert y.tolist() == [1, 2]
    assert x.grad.tolist() == [-1, -2]
