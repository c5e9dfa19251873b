from typing import Any

from torch import Tensor

from shiftlab.validators.coherence import Coherence
from shiftlab.validators.outputs import Checkpoint

PER_LABEL = 0.02  # of coherence's score


class FewLabels(Coherence):
    """Coherence, plus 0.02 for each image of data.labels that a checkpoint gets right.

    A few labels alone would choose by luck among many checkpoints. They train only afterwards.
    """

    uses_target_labels = True
    uses_given_labels = True

    def __init__(self, *, target_labels: Tensor, **coherence: Any) -> None:
        super().__init__(**coherence)
        self.given = target_labels

    def score(self, checkpoint: Checkpoint) -> float:
        answers = checkpoint.splits["target_train"].predictions
        hits = (answers[len(answers) - len(self.given) :] == self.given).sum().item()
        return super().score(checkpoint) + PER_LABEL * hits
