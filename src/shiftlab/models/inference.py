"""Getting the most out of a CPU with a trunk that does not train."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from shiftlab.hardware import blas_skips_avx512

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")


def side_by_side(work: Callable[[Batch], Answer], batches: Iterable[Batch]) -> Iterator[Answer]:
    """As `map`, with a batch on each of torch's threads. Sharing one, they wait for each other."""
    threads, batches = torch.get_num_threads(), iter(batches)
    first = list(islice(batches, threads))
    if threads == 1 or len(first) < threads:
        yield from map(work, chain(first, batches))
        return
    try:
        with ThreadPoolExecutor(threads, initializer=_keep_to_one_core) as pool:
            running = deque(pool.submit(work, batch) for batch in first)
            for batch in batches:
                running.append(pool.submit(work, batch))
                yield running.popleft().result()
            yield from (each.result() for each in running)
    finally:
        torch.set_num_threads(threads)  # which is also what any new thread starts with


def _keep_to_one_core() -> None:
    torch.get_num_threads()  # A thread's first call sets its count, and would undo the next line.
    torch.set_num_threads(1)


def fastest_kernels(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[Any]:
    if dtype != torch.float32:
        return torch.autocast(device.type, dtype)
    return _LinearByOneDNN() if blas_skips_avx512(device) else nullcontext()


class _LinearByOneDNN(TorchFunctionMode):
    """A transformer spends its time in linear layers over tokens, which torch hands to BLAS."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        on_tokens = func is linear and len(args) == 3 and args[0].ndim > 2
        if on_tokens and args[0].dtype == torch.float32 and not args[0].is_nested:
            return _linear(*args)
        return func(*args, **(kwargs or {}))


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    rows = x.flatten(0, -2).contiguous().to_mkldnn()
    return linear(rows, weight.contiguous(), bias).to_dense().unflatten(0, x.shape[:-1])
