"""Lightning's Trainer, set up for runs that repeat."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from shiftlab.errors import UserError
from shiftlab.training.checkpointing import SafeCheckpointIO


def make_trainer(
    options: dict[str, Any],
    epochs: int = 1,
    callbacks: Sequence[Callback] = (),
    logger: Logger | None = None,
) -> Trainer:
    try:
        trainer = Trainer(
            **options,
            max_epochs=epochs,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            callbacks=list(callbacks),
            logger=logger or False,
            enable_checkpointing=bool(callbacks),
            enable_progress_bar=False,
            enable_model_summary=False,
            plugins=[SafeCheckpointIO(), LightningEnvironment()],
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UserError(f"The trainer settings are not usable: {error}") from error
    if trainer.num_devices * trainer.num_nodes > 1:
        raise UserError("A run uses one device. Set trainer.devices=1, or e.g. [2] to pick a GPU.")
    # Deterministic mode would otherwise write NaN into every new tensor, which is slow.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return trainer


def find_device(options: dict[str, Any]) -> torch.device:
    known = {key: value for key, value in options.items() if value != "auto"}
    with quiet_lightning():
        return make_trainer(known).strategy.root_device


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Silence banners, and advice on loaders and logging that does not apply to cached batches."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", ".*LeafSpec.*")
        warnings.filterwarnings("ignore", "Detected call of `lr_scheduler.step")  # a gated update
        warnings.filterwarnings("ignore", "Total length of .* across ranks is zero")
        yield
