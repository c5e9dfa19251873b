"""Lightning's Trainer, set up for runs that repeat."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities import rank_zero_only
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.model_helpers import is_overridden
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from shiftlab.errors import UserError
from shiftlab.hardware import keep_freed_memory
from shiftlab.training.checkpointing import SafeCheckpointIO
from shiftlab.training.graphs.strategy import GraphedSteps

OWN_OPTIONS = "compile", "cuda_graph"  # The others are Lightning's.
GRAPH_DEVICES = ("cuda",)
# Calling these on callbacks that ignore them is a twentieth of a small net's step.
STEP_HOOKS = (
    *("on_train_batch_start", "on_before_zero_grad", "on_before_backward", "on_after_backward"),
    *("on_before_optimizer_step", "on_train_batch_end"),
)


class OwnSigterm(Callback):
    """Undoes Lightning's handler: a preempted cluster job must live until it is requeued."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if signal.getsignal(signal.SIGTERM) is not self.handler:
            signal.signal(signal.SIGTERM, self.handler)

    def on_validation_start(self, trainer: Trainer, module: Any) -> None:
        self.on_train_start(trainer, module)


def make_trainer(
    options: dict[str, Any],
    device: torch.device,
    epochs: int,
    callbacks: Sequence[Callback],
    logger: Logger | None,
) -> Trainer:
    """For one process on one of the devices."""
    for callback, hook in product(callbacks, STEP_HOOKS):
        if not is_overridden(hook, callback):
            setattr(callback, hook, None)  # Lightning passes over what it cannot call.
    if device.type == "cpu":  # With it, each optimizer step searches for the GPU's library anew.
        os.environ.pop("PYTORCH_NVML_BASED_CUDA_CHECK", None)
    graphed = options["cuda_graph"] and device.type in GRAPH_DEVICES
    trainer = _trainer(
        options | {"devices": [device.index] if device.type == "cuda" else 1},
        strategy=GraphedSteps(device) if graphed else "auto",
        max_epochs=epochs,
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=0,
        use_distributed_sampler=False,
        callbacks=list(callbacks),
        logger=logger or False,
        enable_checkpointing=any(isinstance(each, Checkpoint) for each in callbacks),
    )
    # Deterministic mode would otherwise write NaN into every new tensor, which is slow.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return trainer


def find_devices(options: dict[str, Any]) -> list[torch.device]:
    """One for each process."""
    known = {key: value for key, value in options.items() if value != "auto"}
    with quiet_lightning():
        strategy = _trainer(known, logger=False, enable_checkpointing=False).strategy
    return getattr(strategy, "parallel_devices", None) or [strategy.root_device]


def _trainer(options: dict[str, Any], **fixed: Any) -> Trainer:
    # Lightning reads a rank from Slurm's variables, and would silence the logger of a second task.
    rank_zero_only.rank = 0  # type: ignore[attr-defined]
    keep_freed_memory()
    try:
        return Trainer(
            **{key: value for key, value in options.items() if key not in OWN_OPTIONS},
            **fixed,
            enable_progress_bar=False,
            enable_model_summary=False,
            plugins=[SafeCheckpointIO(), LightningEnvironment()],
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UserError(f"The trainer settings are not usable: {error}") from error


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Silence banners, and advice on loaders and logging that does not apply to cached batches."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", ".*LeafSpec.*")
        warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
        warnings.filterwarnings("ignore", "Detected call of `lr_scheduler.step")  # a gated update
        warnings.filterwarnings("ignore", "Be aware that when using `ckpt_path`")  # teammates
        warnings.filterwarnings("ignore", "Total length of .* across ranks is zero")
        yield
