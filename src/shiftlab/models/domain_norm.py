"""Batch norm with separate parameters and statistics for the source and the target."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeVar

from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

M = TypeVar("M", bound=nn.Module)


class DomainNorm(nn.Module):
    def __init__(self, norm: nn.Module) -> None:
        super().__init__()
        self.source, self.target = norm, deepcopy(norm)
        self.on_target = False

    def current(self) -> nn.Module:
        return self.target if self.on_target else self.source

    def forward(self, x: Tensor) -> Tensor:
        return self.current()(x)


def has_batch_norm(module: nn.Module) -> bool:
    return any(isinstance(layer, _BatchNorm) for layer in module.modules())


def split_norms(module: M) -> M:
    """Replace each batch norm by a DomainNorm of two copies, in place."""
    return _replace(module, _BatchNorm, DomainNorm)


def in_domain(module: M, *, target: bool) -> M:
    for layer in module.modules():
        if isinstance(layer, DomainNorm):
            layer.on_target = target
    return module


def copy_for_domain(module: M, *, target: bool) -> M:
    """A copy with plain batch norm again: that of one domain."""
    return _replace(in_domain(deepcopy(module), target=target), DomainNorm, DomainNorm.current)


def _replace(module: M, kind: type, replacement: Callable[[Any], nn.Module]) -> M:
    for name, child in list(module.named_children()):
        new = replacement(child) if isinstance(child, kind) else _replace(child, kind, replacement)
        setattr(module, name, new)
    return module
