from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from shiftlab.errors import UserError
from shiftlab.storage import replacing


def save_tensors(values: Any, path: Path) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        try:
            torch.save(values, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own.
            raise error.__context__ or error from None


class LastCheckpoint(Checkpoint):
    """Saves after each validation, once the other callbacks have seen it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


class SafeCheckpointIO(TorchCheckpointIO):
    """Lightning's own may overwrite the last good checkpoint in place, and may unpickle code."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        save_tensors(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # A damaged file can fail in any way.
            raise UserError(
                f"Cannot resume from {path}: it is damaged or holds more than weights. "
                "Delete it to train from the start."
            ) from error
