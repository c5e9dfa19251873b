from unittest.mock import patch

import torch
from torch import nn
from torch.testing import assert_close

from shiftlab.losses import (
    adversarial,
    alignment,
    discrepancy,
    information,
    latent,
    pseudo_labels,
    spectral,
    symmetric,
)
from shiftlab.losses.confusion import class_confusion
from shiftlab.losses.smoothness import virtual_adversarial
from shiftlab.methods.uda.star import WeightNoise
from shiftlab.models.critics import OuterProduct, RandomMap
from shiftlab.models.domain_norm import DomainNorm, in_domain
from tests.reference.layers import build_layers
from tests.reference.load import doubles, each_case, load

REFERENCE = load("adaptation-losses")


def atdoc(f, z, idx, bank_f, bank_p, k):
    bank = pseudo_labels.NeighbourBank(*bank_f.shape, z.shape[1], k)
    bank.features, bank.predictions = bank_f.detach(), bank_p.detach()
    return {"value": bank(f, z, idx), "bank_f": bank.features, "bank_p": bank.predictions}


def atda_select(z1, z2, threshold):
    index, label = pseudo_labels.agreed_labels(z1, z2, threshold)
    return {"index": index, "label": label}


def dsbn(xs, xt, weight, bias):
    layer = DomainNorm(nn.BatchNorm2d(weight.shape[1], dtype=torch.float64))
    norms = layer.source, layer.target
    for row, norm in enumerate(norms):
        norm.weight.data, norm.bias.data = weight[row], bias[row]
    values = {"ys": in_domain(layer, target=False)(xs), "yt": in_domain(layer, target=True)(xt)}
    names = "running_mean", "running_var"
    return values | {name: torch.stack([norm.get_buffer(name) for norm in norms]) for name in names}


def random_map(f, g, Rf, Rg):
    sketch = RandomMap(1, 1, 1)
    sketch.f_map, sketch.g_map = Rf, Rg
    return sketch(f, g)


def sentry(z, views):
    consistent, view = pseudo_labels.committee_vote(z.argmax(dim=1), views.argmax(dim=2))
    return {
        "balance": pseudo_labels.class_balance(z, z.argmax(dim=1)),
        "selective": pseudo_labels.selective_entropy(views[view, range(len(z))], consistent),
    }


def stochastic_linear(h, mu, rho, bias, eps):
    noise = WeightNoise(mu, 0)
    noise.rho.data = rho
    with patch("torch.randn_like", return_value=eps):
        return h @ mu.T + bias + noise(h)


LOSSES = {
    "afn": lambda f, step: spectral.norm_growth(f, step),
    "atda_select": atda_select,
    "atdoc": atdoc,
    "bnm": lambda z: spectral.negative_nuclear_norm(z),
    "bridge": lambda b: adversarial.bridge_size(b),
    "bsp": lambda f: spectral.spectral_penalty(f),
    "coral": alignment.coral,
    "diversity": lambda z: information.diversity(z),
    "domain_info": alignment.domain_information,
    "dsbn": dsbn,
    "entropy": lambda z: information.entropy(z),
    "gauss_kl": lambda mu, v: latent.gaussian_kl(mu, v),
    "jmmd": alignment.joint_mmd,
    "l1": lambda z1, z2: discrepancy.l1_discrepancy(z1, z2),
    "mcc": lambda z, temperature: class_confusion(z, temperature),
    "mdd": lambda zs, zt, adv_s, adv_t, margin: discrepancy.margin_disparity(
        zs, adv_s, zt, adv_t, margin
    ),
    "mmd": alignment.mmd,
    "outer": OuterProduct(),
    "random_map": random_map,
    "sentry": sentry,
    "shot_labels": lambda f, z: pseudo_labels.nearest_centroid_labels(f, z),
    "stochastic_linear": stochastic_linear,
    "swd": lambda z1, z2, directions: discrepancy.sliced_wasserstein(z1, z2, directions),
    "sym_category": lambda z1, z2, y: symmetric.category_confusion(z1, z2, y),
    "sym_entropy": lambda z1, z2: symmetric.folded_entropy(z1, z2),
    "sym_half": lambda z1, z2, half: symmetric.half_loss(z1, z2, half),
    "triplet": lambda mix, s, t, ratio: latent.mix_triplet(mix, s, t, s.new_tensor(ratio)),
    "uniform": lambda z: adversarial.uniformity(z),
    "vat": virtual_adversarial,
}


def as_input(name, values):
    if name == "net":
        return build_layers(values)
    return torch.tensor(values) if name in ("y", "idx") else doubles(values).requires_grad_()


@each_case(REFERENCE["losses"])
def test_loss(case):
    inputs = {name: as_input(name, values) for name, values in case["inputs"].items()}
    values = LOSSES[case["function"]](**inputs, **case["params"])
    values = values if isinstance(values, dict) else {"value": values}

    for name, expected in case["expected"].items():
        if name != "grad":
            assert_close(values[name].double(), doubles(expected), **REFERENCE["tolerance"])
    for name, expected in case["expected"].get("grad", {}).items():
        (gradient,) = torch.autograd.grad(values["value"], inputs[name], retain_graph=True)
        assert_close(gradient, doubles(expected), **REFERENCE["tolerance"])
