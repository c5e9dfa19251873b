"""One batch through the real LightningModule and Trainer must move the nets as the case says."""

from functools import partial

import torch
from pytorch_lightning import Trainer
from torch import nn
from torch.testing import assert_close
from torch.utils.data import DataLoader

from shiftlab.cli.config import options
from shiftlab.methods.schedules import constant
from shiftlab.methods.uda.dann import DANN
from shiftlab.methods.uda.im import IM, IMDANN
from shiftlab.methods.uda.mcc import MCC
from shiftlab.methods.uda.mcd import MCD
from shiftlab.methods.uda.source_only import SourceOnly
from shiftlab.models.net import Architecture, Net
from shiftlab.preprocessing import Preprocessing
from shiftlab.training.trainer import quiet_lightning
from shiftlab.types import Batch, UDABatch
from tests.reference.load import doubles, each_case, load

REFERENCE = load("adaptation-losses")
METHODS = {
    "source_only": SourceOnly,
    "dann": DANN,
    "dann_fl8": DANN,
    "im": IM,
    "im_dann": IMDANN,
    "mcc": MCC,
    "mcd": MCD,
}
SETTINGS = {
    "w_label": "label_weight",
    "w_domain": "domain_weight",
    "grl": "grl_weight",
    "w_imax": "im_weight",
    "w_mcc": "mcc_weight",
    "w_disc": "discrepancy_weight",
    "repeat": "trunk_steps",
}
# The cases hold unweighted terms, and shiftlab logs weighted ones: term -> (our name, weight).
TERMS = {
    "c": ("label", "w_label"),
    "c1": ("label1", "w_label"),
    "c2": ("label2", "w_label"),
    "src_domain": ("src_domain", "w_domain"),
    "target_domain": ("target_domain", "w_domain"),
    "entropy": ("entropy", "w_imax"),
    "diversity": ("diversity", "w_imax"),
    "mcc": ("mcc", "w_mcc"),
    "discrepancy": ("discrepancy", "w_disc"),
    "neg_discrepancy": ("neg_discrepancy", "w_disc"),
}


def build_layer(layer):
    if layer["type"] != "linear":
        return {"tanh": nn.Tanh, "relu": nn.ReLU, "softmax": nn.Identity}[layer["type"]]()
    linear = nn.Linear(len(layer["weight"][0]), len(layer["weight"]), dtype=torch.float64)
    linear.load_state_dict({name: doubles(layer[name]) for name in ("weight", "bias")})
    return linear


def build_nets(nets):
    return {name: nn.Sequential(*map(build_layer, layers)) for name, layers in nets.items()}


def build_method(case, nets):
    feature_layer = 8 if case["algorithm"] == "dann_fl8" else 0  # Net applies the softmax itself.
    architecture = Architecture("given", "given", ("a", "b", "c"), Preprocessing(1), feature_layer)
    settings = {SETTINGS.get(name, name): value for name, value in case["hparams"].items()}
    if "D" in nets:
        settings["critic"] = lambda width: nets["D"]
    method = METHODS[case["algorithm"]](
        net=Net(architecture, nets["G"], nn.Sequential(), nets["C"]),
        optimizer=partial(torch.optim.SGD, lr=case["lr"]),
        scheduler=constant,
        reduction="mean",
        steps=1,
        seed=0,
        **settings,
    )
    if "C2" in nets:
        method.second_head = nets["C2"]
    return method


@each_case(REFERENCE["steps"], "algorithm", METHODS)
def test_step(case):
    nets = build_nets(case["nets"])
    method = build_method(case, nets)
    x_src, x_tgt = doubles(case["batch"]["xs"]), doubles(case["batch"]["xt"])
    y, ids = torch.tensor(case["batch"]["ys"]), torch.arange(len(x_src))
    batch = UDABatch(x_src, y, x_tgt, ids) if method.reads_target else Batch(x_src, y, 0 * y, ids)
    with quiet_lightning():
        trainer = Trainer(accelerator="cpu", max_epochs=1, limit_val_batches=0, barebones=True)
        trainer.fit(method, DataLoader([batch], batch_size=None))

    expected_terms = {}
    for label, value in case["expected"]["losses"].items():
        phase, slash, term = label.rpartition("/")
        name, weight = TERMS[term]
        expected_terms[phase + slash + name] = doubles(value) * case["hparams"].get(weight, 1)
    terms = {name: value for _, name, value in method.unread_terms}
    assert_close(terms, expected_terms, **REFERENCE["tolerance"])
    for name, expected in build_nets(case["expected"]["nets"]).items():
        assert_close(nets[name].state_dict(), expected.state_dict(), **REFERENCE["tolerance"])


def test_no_method_of_shiftlab_is_skipped():
    with_a_case = {case["algorithm"] for case in REFERENCE["steps"]}
    assert with_a_case & set(options("method")) <= set(METHODS)
