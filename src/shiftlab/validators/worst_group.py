from shiftlab.validators.accuracy import accuracy_by_group
from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import Checkpoint


class WorstGroup(Validator):
    """The lowest accuracy on src_val among (label, attribute) groups, or else among domains."""

    reads = ("src_val",)

    def score(self, checkpoint: Checkpoint) -> float:
        source = checkpoint.splits["src_val"]
        assert source.labels is not None
        assert source.groups is not None
        return accuracy_by_group(source.predictions, source.labels, source.groups).min().item()
