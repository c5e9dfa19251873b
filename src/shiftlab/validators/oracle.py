from torch import Tensor

from shiftlab.validators.accuracy import macro_accuracy
from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import Checkpoint


class Oracle(Validator):
    """Macro accuracy on target_train: an upper bound, since it takes labels that nobody has."""

    reads = ("target_train",)
    uses_target_labels = True

    def __init__(self, *, name: str, target_labels: Tensor) -> None:
        super().__init__(name=name)
        self.target_labels = target_labels

    def score(self, checkpoint: Checkpoint) -> float:
        return macro_accuracy(checkpoint.splits["target_train"].predictions, self.target_labels)
