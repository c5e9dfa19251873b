from torch import Tensor

from shiftlab.data.task import UNKNOWN
from shiftlab.errors import UserError
from shiftlab.validators.accuracy import macro_accuracy, micro_accuracy
from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import Checkpoint


class Oracle(Validator):
    """Accuracy on target_train: an upper bound, since it takes labels that nobody has."""

    reads = ("target_train",)
    uses_target_labels = True

    def __init__(self, *, name: str, macro: bool, target_labels: Tensor) -> None:
        super().__init__(name=name)
        if (target_labels == UNKNOWN).any():
            raise UserError(f"{name} needs a labeled target. To use a few, give data.labels.")
        self.accuracy = macro_accuracy if macro else micro_accuracy
        self.target_labels = target_labels

    def score(self, checkpoint: Checkpoint) -> float:
        return self.accuracy(checkpoint.splits["target_train"].predictions, self.target_labels)
