from shiftlab.losses.information import information
from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import Checkpoint


class IM(Validator):
    """H(mean p) − mean H(p) over the whole target split: confident and evenly spread is best."""

    reads = ("target_train",)

    def score(self, checkpoint: Checkpoint) -> float:
        return information(checkpoint.splits["target_train"].logits.double()).item()
