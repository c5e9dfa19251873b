from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger
from torch import Tensor


@dataclass(frozen=True)
class TrackedRun:
    id: str  # the same after a resume
    name: str
    folder: Path
    sweep: str | None
    config: dict[str, Any]


class Tracker:
    """Tracks nothing, which is logger=none."""

    def start(self, run: TrackedRun) -> Logger | None:
        return None

    def summarize(self, figures: dict[str, Any]) -> None:
        pass

    def plot_confusion(self, predictions: Tensor, labels: Tensor, classes: Sequence[str]) -> None:
        pass

    def finish(self, succeeded: bool) -> None:
        """Called whatever happened, even if `start` failed."""
