from torch.testing import assert_close

from shiftlab.losses.soft_targets import soft_kl
from tests.reference.load import doubles, each_case, load

REFERENCE = load("distillation-losses")
TOLERANCE = {"rtol": REFERENCE["rtol"], "atol": REFERENCE["atol"]}
LOSSES = {"kd": lambda student, teacher, params: soft_kl(student, teacher, params["T"])}


@each_case(REFERENCE["cases"], "method", LOSSES)
def test_loss(case):
    student = doubles(case["inputs"]["student"]).requires_grad_()
    loss = LOSSES[case["method"]](student, doubles(case["inputs"]["teacher"]), case["params"])
    loss.backward()

    assert_close(loss, doubles(case["expected"]["loss"]), **TOLERANCE)
    assert_close(student.grad, doubles(case["expected"]["grad_student"]), **TOLERANCE)
