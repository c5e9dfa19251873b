"""What the processes of one training exchange under trainer=ddp. Alone, each is the identity.

Every process must make the same calls in the same order. No gradient passes through them.
"""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn


def process_count() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    """Process 0 validates, logs and saves."""
    return dist.get_rank() if process_count() > 1 else 0


def share_of(size: int, process: int | None = None) -> range:
    """The consecutive rows that fall to a process, by default this one. The first has the most."""
    process, count = rank() if process is None else process, process_count()
    return range(-(-size * process // count), -(-size * (process + 1) // count))


def averaged(values: Tensor) -> Tensor:
    """The mean over the processes."""
    if process_count() == 1:
        return values.detach()
    total = values.detach().clone()
    dist.all_reduce(total)
    return total.div_(process_count())


def gathered(rows: Tensor) -> Tensor:
    """Each process's rows in turn. All must give the same shape."""
    if process_count() == 1:
        return rows.detach()
    rows = rows.detach().contiguous()
    parts = [torch.empty_like(rows) for _ in range(process_count())]
    dist.all_gather(parts, rows)
    return torch.cat(parts)


def joined(share: Tensor, size: int) -> Tensor:
    """All `size` rows, from each process's `share_of` them."""
    if process_count() == 1:
        return share
    longest = len(share_of(size, 0))
    padded = torch.cat([share, share.new_zeros(longest - len(share), *share.shape[1:])])
    parts = enumerate(gathered(padded).split(longest))
    return torch.cat([part[: len(share_of(size, process))] for process, part in parts])


def of_first_process(value: Any) -> Any:
    box = [value]
    if process_count() > 1:
        dist.broadcast_object_list(box, src=0, device=torch.device("cpu"))
    return box[0]


def share_buffers(module: nn.Module) -> None:
    """All take the first process's, as each has batch norm statistics of its own batches."""
    for buffer in module.buffers() if process_count() > 1 else ():
        dist.broadcast(buffer, src=0)
        torch.autograd.graph.increment_version(buffer)  # as any other change in place does
