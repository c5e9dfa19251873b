"""One step's work on the GPU, captured once and replayed on other batches."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.cuda import CUDAGraph, graph_pool_handle
from torch.optim import Optimizer
from torch.utils._pytree import tree_map, tree_map_only

from shiftlab.methods.base import Method
from shiftlab.types import Terms

Update = Callable[[Optimizer], object]  # what happens where a step asks for an optimizer's step
Step = Callable[[Any, Update], Any]  # from a batch to what training_step returns
_broken: list[CUDAGraph] = []  # never freed, as torch's allocators may still point to them


class _Piece(NamedTuple):
    graph: CUDAGraph
    is_empty: bool
    gradients: list[Tensor | None]  # of all weights, when it has run
    optimizer: Optimizer | None  # which then steps


class Recording:
    """A graph for each stretch between two optimizer steps, so for most methods a single one.

    Optimizers stay outside. Their kernels take momentum as a Python number, which a schedule
    changes at every step; and so torch's optimizers, schedules and clipping work unchanged.
    """

    def __init__(self, method: Method, step: Step, batch: Any) -> None:
        """It takes over `batch`, whose tensors become the graphs' inputs."""
        self.method, self.weights, self.pieces = method, list(method.parameters()), list[_Piece]()
        self.inputs = _tensors(batch)
        self.pool = graph_pool_handle()
        self._begin()
        try:
            output = step(batch, self._cut)
            self._end(None)
        except BaseException:
            self._abandon()
            raise
        self.output = tree_map_only(Tensor, Tensor.detach, output)
        self.terms = list(method.unread_terms)

    def replay(self, batch: Any, update: Update) -> Any:
        for own, given in zip(self.inputs, _tensors(batch), strict=True):
            own.copy_(given)
        for graph, is_empty, gradients, optimizer in self.pieces:
            if not is_empty:
                graph.replay()
            for weight, gradient in zip(self.weights, gradients, strict=True):
                if weight.grad is not gradient:
                    weight.grad = gradient
            if optimizer:
                update(optimizer)
        # Copies, as the next replay writes over the graphs' own.
        step = self.method.current_step
        self.method.unread_terms.extend(Terms(step, t.names, t.values.clone()) for t in self.terms)
        return cloned(self.output)

    def fits(self, batch: Any) -> bool:
        return [each.shape for each in _tensors(batch)] == [each.shape for each in self.inputs]

    def _cut(self, optimizer: Optimizer) -> None:
        self._end(optimizer)
        self._begin()

    def _begin(self) -> None:
        self._graph = CUDAGraph()
        # Not "global", or a loader's thread that pins memory would spoil the capture.
        self._graph.capture_begin(self.pool, capture_error_mode="thread_local")

    def _abandon(self) -> None:
        """Once CUDA has refused a call, torch leaves its allocator and its generator capturing."""
        try:
            self._end(None)
        except RuntimeError:
            _broken.append(self._graph)
            index = self.method.device.index
            with suppress(RuntimeError):  # if this version of torch has seen to it
                torch._C._cuda_endAllocateToPool(index, self.pool)
            generator = torch.cuda.default_generators[index]
            generator.graphsafe_set_state(generator.clone_state())

    def _end(self, optimizer: Optimizer | None) -> None:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            self._graph.capture_end()
        is_empty = any("Graph is empty" in str(warning.message) for warning in said)
        gradients = [weight.grad for weight in self.weights]
        self.pieces.append(_Piece(self._graph, is_empty, gradients, optimizer))


def cloned(values: Any) -> Any:
    return tree_map(lambda each: each.clone() if isinstance(each, Tensor) else each, values)


def _tensors(batch: Any) -> list[Tensor]:
    return [field for field in batch if isinstance(field, Tensor)]
