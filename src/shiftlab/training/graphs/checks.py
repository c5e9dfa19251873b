"""Reasons not to replay a step. Each is raised as a clause that follows "because"."""

import pickle
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from inspect import signature
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback
from pytorch_lightning.utilities.model_helpers import is_overridden
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from shiftlab.methods.base import Method
from shiftlab.processes import process_count
from shiftlab.training.graphs.host_state import HostState

# Lightning calls these in the middle of a step, where a replay runs no Python.
INNER_HOOKS = "on_before_zero_grad", "on_before_backward", "on_after_backward"
OWN_OPTIMIZATION = (
    *("configure_optimizers", "optimizer_step", "optimizer_zero_grad"),
    *("configure_gradient_clipping", "backward"),
)
# Without deterministic kernels two eager steps differ too, though by far less than this share.
ROUNDING = 1e-2


class NotReplayableError(Exception):
    pass


def check_parts(method: Method, callbacks: Sequence[Callback]) -> None:
    """What can be told before any step has run."""
    if process_count() > 1:
        raise NotReplayableError("several processes train")
    if torch.is_anomaly_enabled():
        raise NotReplayableError("trainer.detect_anomaly looks at every operation")
    if len(signature(method.training_step).parameters) > 1:
        raise NotReplayableError("training_step takes the batch's index")
    for kind in map(type, method.trainer.optimizers):
        if kind is torch.optim.LBFGS or not kind.__module__.startswith("torch.optim."):
            raise NotReplayableError(f"{kind.__name__} may run the step again, through a closure")
    hooks = [(method, hook, Method) for hook in (*INNER_HOOKS, *OWN_OPTIMIZATION)]
    hooks += [(each, hook, Callback) for each in callbacks for hook in INNER_HOOKS]  # type: ignore[misc]
    for part, hook, parent in hooks:
        if is_overridden(hook, part, parent):
            raise NotReplayableError(f"{type(part).__name__} defines {hook}")


@contextmanager
def watching_the_host(method: Method) -> Iterator[list[str]]:
    """Around a real step. Afterwards the list says what it did that a replay would leave out."""
    trainer, objections = method.trainer, list[str]()
    state = HostState(method, optimizer=[each.param_groups for each in trainer.optimizers])
    generators = _host_generators(method.device)
    steering = getattr(method, "target_weights", torch.empty(0))
    version = steering._version  # by which the sampler knows that they have changed
    method.host_reads.clear()
    method._trainer = _NotingReads(trainer, method.host_reads)  # type: ignore[assignment]
    try:
        with register_optimizer_step_pre_hook(lambda *_: method.host_reads.add("a raw optimizer")):
            yield objections
    finally:
        method._trainer = trainer
    objections += [f"the step uses {name}" for name in sorted(method.host_reads)]
    if name := state.change():
        objections.append(f"the step sets {name} anew, and not in place")
    if steering._version != version:
        objections.append("the step changes target_weights, which the CPU draws by")
    if _host_generators(method.device) != generators:
        objections.append("the step draws random numbers on the CPU")
    if state.has_hooks():
        objections.append("a layer or a weight has a hook, which a replay would not call")


class _NotingReads:
    """Stands in for the trainer. Through its strategy a step only descends."""

    def __init__(self, trainer: Any, reads: set[str]) -> None:
        self._watched, self._reads = trainer, reads

    def __getattr__(self, name: str) -> Any:
        if name != "strategy":
            self._reads.add("self.log" if name == "_results" else f"trainer.{name}")
        return getattr(self._watched, name)


def _host_generators(device: torch.device) -> bytes:
    of_torch = None if device.type == "cpu" else torch.get_rng_state().numpy()
    return pickle.dumps((random.getstate(), np.random.get_state(), of_torch))  # noqa: NPY002


class Trace(TorchDispatchMode):
    """A step's operations, each with its scalars and the shapes of its tensors."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device, self.operations = device, list[tuple[Any, str]]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace != "profiler":
            described = [self._described(func, each) for each in tree_leaves((args, kwargs))]
            self.operations.append((func, repr(described)))
        return func(*args, **kwargs)

    def _described(self, func: Any, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        if value.device != self.device:
            raise NotReplayableError(f"the step gives {func} a tensor on the CPU")
        return tuple(value.shape), value.dtype

    def require_equal(self, other: "Trace") -> None:
        for ours, theirs in zip_longest(self.operations, other.operations):
            if ours != theirs:
                name = (ours or theirs)[0]
                raise NotReplayableError(f"the steps differ in {name} or in a number given to it")


@contextmanager
def without_waiting(device: torch.device) -> Iterator[None]:
    """A graph cannot hand a value to Python half way."""
    if device.type != "cuda":
        yield
        return
    before = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    except RuntimeError as error:
        if "synchronizing CUDA operation" in str(error):
            raise NotReplayableError("the step waits for a value from the GPU") from error
        raise
    finally:
        torch.cuda.set_sync_debug_mode(before)


def require_same_results(replayed: Sequence[Tensor], eager: Sequence[Tensor]) -> None:
    share = 0 if torch.are_deterministic_algorithms_enabled() else ROUNDING
    if len(replayed) != len(eager) or not all(map(_agree, replayed, eager, [share] * len(eager))):
        raise NotReplayableError("a replay did not give the eager step's results")


def _agree(replayed: Tensor, eager: Tensor, share: float) -> bool:
    if not (share and eager.is_floating_point()):
        return torch.equal(replayed, eager)
    return bool((replayed - eager).norm() <= share * eager.norm())
