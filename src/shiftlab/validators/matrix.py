"""A split's outputs at one layer, as they arrive from the batches and from other processes."""

import os
from tempfile import TemporaryFile

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from shiftlab.processes import process_count, rank, share_of
from shiftlab.storage import cache_root, require_room

IN_MEMORY_BYTES = 256 * 2**20  # A larger matrix is mapped from a file.


class OutputMatrix:
    """In float32. Batches fill it in place, since joining them would hold it twice."""

    def __init__(self, rows: int, width: int) -> None:
        self.rows, self.count = rows, 0
        self.values = _allocate(max(1, len(share_of(rows))) if rank() else rows, width)

    def append(self, batch: Tensor) -> None:
        self.values[self.count : self.count + len(batch)] = batch
        self.count += len(batch)

    def hand_to_first_process(self) -> None:
        if rank():
            if share_of(self.rows):
                dist.send(self.values, dst=0)
            return
        for process in range(1, process_count()):
            if share := share_of(self.rows, process):
                dist.recv(self.values[share.start : share.stop], src=process)


def _allocate(rows: int, width: int) -> Tensor:
    if (size := 4 * rows * width) <= IN_MEMORY_BYTES:
        return torch.empty(rows, width, dtype=torch.float32)
    require_room(size, "A validation's outputs")
    with TemporaryFile(dir=cache_root()) as file:  # The system's own folder may be in memory.
        if hasattr(os, "posix_fallocate"):  # A full disk kills whoever writes to a sparse mapping.
            os.posix_fallocate(file.fileno(), 0, size)
        return torch.from_numpy(np.memmap(file, np.float32, "w+", shape=(rows, width)))
