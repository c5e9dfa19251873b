from shiftlab.validators.base import Validator, finite_or_nan
from shiftlab.validators.entropy import target_information
from shiftlab.validators.outputs import Checkpoint


class IM(Validator):
    """H(mean p) − mean H(p) over the whole target split: confident and evenly spread is best."""

    reads = ("target_train",)

    @finite_or_nan
    def score(self, checkpoint: Checkpoint) -> float:
        return target_information(checkpoint)
