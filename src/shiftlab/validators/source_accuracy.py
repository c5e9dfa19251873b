from typing import Literal

from shiftlab.errors import unknown_name
from shiftlab.validators.accuracy import accuracy_by_group
from shiftlab.validators.base import Validator
from shiftlab.validators.outputs import Checkpoint


class SourceAccuracy(Validator):
    """Accuracy on src_val, as a mean over classes (macro) or over the training domains."""

    reads = ("src_val",)

    def __init__(self, *, name: str, mean_over: Literal["classes", "domains"]) -> None:
        super().__init__(name=name)
        if mean_over not in ("classes", "domains"):
            raise unknown_name("mean_over", mean_over, ["classes", "domains"])
        self.mean_over = mean_over

    def score(self, checkpoint: Checkpoint) -> float:
        source = checkpoint.splits["src_val"]
        groups = source.labels if self.mean_over == "classes" else source.domains
        assert source.labels is not None
        assert groups is not None
        return accuracy_by_group(source.predictions, source.labels, groups).mean().item()
