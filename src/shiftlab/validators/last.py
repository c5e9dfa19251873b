from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import Checkpoint


class Last(Validator):
    """Later is better."""

    def score(self, checkpoint: Checkpoint) -> float:
        return checkpoint.step
