"""Adapt, distil and select image classifiers under distribution shift."""

import shlex
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shiftlab.deployment.classifier import Classifier


def command(line: str) -> None:
    """Run `shiftlab <line>` in this process, as a notebook does. A failure raises an error."""
    from shiftlab.cli.main import main

    if code := main(shlex.split(line)):
        raise RuntimeError(f"shiftlab {line} ended with code {code}, for the reason above.")


def load(run: str | PathLike[str], device: str = "cpu") -> "Classifier":
    """The model of a run or search folder, or of a model.safetensors."""
    from shiftlab.deployment.classifier import Classifier  # imports torch, which takes seconds

    return Classifier.load(run).to(device)
