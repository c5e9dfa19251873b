from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Eval mode for a while; then each layer gets back the mode that it had."""
    modes = [(layer, layer.training) for layer in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


def freeze_first_layers(trunk: nn.Module, share: float) -> None:
    """They hold few of the weights and take most of the time, as their maps are the largest."""
    left = share * sum(map(torch.numel, trunk.parameters()))
    for layer in trunk.modules():
        weights = list(layer.parameters(recurse=False))
        if (left := left - sum(map(torch.numel, weights))) <= 0:
            return
        for weight in weights:
            weight.requires_grad_(False)
        if hasattr(layer, "running_mean"):
            layer.training = False
