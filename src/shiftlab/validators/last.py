from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import Checkpoint


class Last(Validator):
    """Later is better."""

    def score(self, checkpoint: Checkpoint) -> float:
        return checkpoint.step


class AtStep(Validator):
    """Selects a given step, for a search that trains its winner again."""

    def __init__(self, *, name: str, step: int) -> None:
        super().__init__(name=name)
        self.step = step

    def score(self, checkpoint: Checkpoint) -> float:
        return -abs(checkpoint.step - self.step)
