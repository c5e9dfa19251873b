from typing import Any

from pytorch_lightning import Callback, Trainer

from shiftlab.models.files import snapshot
from shiftlab.training.history import History
from shiftlab.validators.base import Validator
from shiftlab.validators.selection import select

SOURCE_ACCURACY = "validator/source_accuracy"


class BestModel(Callback):
    """Keeps the weights that the selector prefers so far. Must follow the History."""

    def __init__(self, history: History, selector: Validator, source_threshold: float) -> None:
        self.history, self.selector, self.source_threshold = history, selector, source_threshold
        self.best: dict[str, Any] = {}

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        rows = self.history.rows
        scores = [row[self.selector.key] for row in rows]
        accuracies = [row[SOURCE_ACCURACY] for row in rows]
        source_only_accuracy = accuracies[0] if rows[0]["step"] == 0 else 0.0
        if (
            select(scores, accuracies, self.source_threshold * source_only_accuracy)
            == len(rows) - 1
        ):
            net = module.predictor()
            self.best = {
                "step": module.current_step,
                "score": scores[-1],
                "architecture": net.architecture.to_dict(),
                "weights": snapshot(net),
            }

    def state_dict(self) -> dict[str, Any]:
        return self.best

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict
