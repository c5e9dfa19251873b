"""Lightning's loops over one training, in each of its processes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger

from shiftlab.data.datamodule import ShiftDataModule
from shiftlab.methods.base import Method
from shiftlab.models.trunks import Trunk
from shiftlab.processes import process_count
from shiftlab.training.lockstep import Lockstep
from shiftlab.training.team import team
from shiftlab.training.trainer import OwnSigterm, find_devices, make_trainer, quiet_lightning
from shiftlab.validators.outputs import OutputCollector


@dataclass(frozen=True)
class Loop:
    method: Method
    source_only: Method | None  # validated first, as step 0
    data: ShiftDataModule
    options: dict[str, Any]
    resume_from: Path | None

    def lead(
        self, collector: OutputCollector, callbacks: Sequence[Callback], logger: Logger | None
    ) -> Trainer:
        """Of the callbacks, any other processes run only the collector."""
        devices = find_devices(self.options)
        with team(devices, partial(self._run, callbacks=[collector], logger=None)):
            return self._run(devices[0], [OwnSigterm(), *callbacks], logger)

    def _run(
        self, device: torch.device, callbacks: Sequence[Callback], logger: Logger | None
    ) -> Trainer:
        if process_count() > 1:
            callbacks = [*callbacks, Lockstep()]
        if self.options["compile"]:
            torch.compiler.reset()  # or a sweep's nets would use up its limit of recompilations
            for trunk in (each for each in self.method.modules() if isinstance(each, Trunk)):
                trunk.compile()
        with quiet_lightning():
            trainer = make_trainer(self.options, device, len(self.data.stops), callbacks, logger)
            if self.source_only and not self.resume_from:
                trainer.validate(self.source_only, self.data, verbose=False)
            trainer.fit(self.method.train(), self.data, ckpt_path=self.resume_from)
        return trainer
