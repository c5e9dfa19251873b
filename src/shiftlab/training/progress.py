import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from shiftlab.console import progress, say


class StepProgress(Callback):
    def __init__(self, label: str) -> None:
        self.label, self.display = label, ExitStack()
        self.report: Callable[[int], None]

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        done, steps = module.current_step, module.steps
        say(f"Training {self.label}: {steps} steps" + (f", resuming at {done}" if done else ""))
        self.report = self.display.enter_context(progress(self.label, steps, done))

    def on_train_batch_end(self, trainer: Trainer, module: Any, *batch: Any) -> None:
        self.report(module.current_step)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self.display.close()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self.display.close()


class TrainClock(Callback):
    """Seconds in training steps, over all resumes and without the validations."""

    def __init__(self) -> None:
        self.seconds = self.started = 0.0

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        self.started = time.perf_counter()

    def on_validation_start(self, trainer: Trainer, module: Any) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize()
        if module.current_step:
            self.seconds += time.perf_counter() - self.started

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.seconds = state_dict["seconds"]
