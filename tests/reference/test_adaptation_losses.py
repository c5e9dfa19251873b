from torch.testing import assert_close

from shiftlab.losses.confusion import class_confusion
from shiftlab.losses.discrepancy import l1_discrepancy
from shiftlab.losses.information import diversity, entropy
from tests.reference.load import doubles, each_case, load

REFERENCE = load("adaptation-losses")
LOSSES = {
    "entropy": lambda z: entropy(z),
    "diversity": lambda z: diversity(z),
    "mcc": lambda z, temperature: class_confusion(z, temperature),
    "l1": lambda z1, z2: l1_discrepancy(z1, z2),
}


@each_case(REFERENCE["losses"], "function", LOSSES)
def test_loss(case):
    inputs = {name: doubles(values).requires_grad_() for name, values in case["inputs"].items()}
    value = LOSSES[case["function"]](**inputs, **case["params"])
    value.backward()

    assert_close(value, doubles(case["expected"]["value"]), **REFERENCE["tolerance"])
    for name, gradient in case["expected"].get("grad", {}).items():
        assert_close(inputs[name].grad, doubles(gradient), **REFERENCE["tolerance"])
