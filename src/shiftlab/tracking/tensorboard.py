from collections.abc import Sequence
from typing import Any

from pytorch_lightning.loggers import Logger, TensorBoardLogger
from torch import Tensor
from torchmetrics.functional.classification import multiclass_confusion_matrix

from shiftlab.tracking.base import TrackedRun, Tracker


class TensorBoardTracker(Tracker):
    logger: TensorBoardLogger | None = None

    def start(self, run: TrackedRun) -> Logger:
        self.logger = TensorBoardLogger(run.folder, "tensorboard", "", default_hp_metric=False)
        return self.logger

    def summarize(self, figures: dict[str, Any]) -> None:
        assert self.logger
        self.logger.log_metrics({k: v for k, v in figures.items() if isinstance(v, int | float)})

    def plot_confusion(self, predictions: Tensor, labels: Tensor, classes: Sequence[str]) -> None:
        assert self.logger
        counts = multiclass_confusion_matrix(predictions, labels, len(classes))
        shares = counts / counts.sum(dim=1, keepdim=True).clamp(min=1)
        self.logger.experiment.add_image("test/confusion", shares, dataformats="HW")

    def finish(self, succeeded: bool) -> None:
        if self.logger:
            self.logger.finalize("success" if succeeded else "failed")
