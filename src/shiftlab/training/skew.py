"""What two models' answers on the target say of its class shares, and of the change between."""

from typing import Any

from torch import Tensor

from shiftlab.validators.accuracy import class_shares, micro_accuracy
from shiftlab.validators.entropy import entropies

SKEWED_BELOW = 2 / 3  # of the way from one class in use to all of them
LARGE_MOVE = 0.25  # of the target, from some classes' shares to others'


def compare_answers(own: Tensor, before: Tensor, classes: int) -> dict[str, Any]:
    """Skewed answers alone prove no collapse, so a fault needs a large move from `before`."""
    shares, shares_before = class_shares(own, classes), class_shares(before, classes)
    in_use, in_use_before = (entropies(each).exp().item() for each in (shares, shares_before))
    limit = 1 + SKEWED_BELOW * (classes - 1)
    moved = (shares - shares_before).abs().sum().item() / 2 > LARGE_MOVE
    return {
        "baseline_agreement": micro_accuracy(own, before),
        "classes_in_use": in_use,
        "baseline_classes_in_use": in_use_before,
        "skewed": in_use < limit,
        "collapsed": moved and in_use < min(limit, in_use_before),
        "evened_out": moved and in_use_before < min(limit, in_use),
    }
