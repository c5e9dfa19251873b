"""What two models' answers on the target say of its class shares, and of the change between."""

from typing import Any

from torch import Tensor

from shiftlab.validators.accuracy import class_shares, micro_accuracy
from shiftlab.validators.association import classes_in_use, evenness

SKEWED_BELOW = 2 / 3  # of evenness
LARGE_MOVE = 0.25  # of the target, from some classes' shares to others'


def compare_answers(own: Tensor, before: Tensor, classes: int) -> dict[str, Any]:
    """Skewed answers alone prove no collapse, so a fault needs a large move from `before`."""
    even, even_before = evenness(own, classes), evenness(before, classes)
    move = (class_shares(own, classes) - class_shares(before, classes)).abs().sum().item() / 2
    return {
        "baseline_agreement": micro_accuracy(own, before),
        "classes_in_use": classes_in_use(own, classes),
        "baseline_classes_in_use": classes_in_use(before, classes),
        "skewed": even < SKEWED_BELOW,
        "collapsed": move > LARGE_MOVE and even < min(SKEWED_BELOW, even_before),
        "evened_out": move > LARGE_MOVE and even_before < min(SKEWED_BELOW, even),
    }
