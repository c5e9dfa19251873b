"""Adapt, distil and select image classifiers under distribution shift."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shiftlab.deployment.classifier import Classifier


def load(run: str | PathLike[str], device: str = "cpu") -> "Classifier":
    """The model of a run or search folder, or of a model.safetensors."""
    from shiftlab.deployment.classifier import Classifier  # imports torch, which takes seconds

    return Classifier.load(run).to(device)
