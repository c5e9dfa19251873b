"""Trunks for small images. The CNNs pool before their ReLU: the same values for less."""

from typing import Any

import timm
from torch import nn

from shiftlab.models.stages import SequentialTrunk


def lenet(channels: int, size: int) -> nn.Module:
    """The adaptation paper's trunk for MNIST: 1,200 features at 32 × 32."""
    return _stage_per_relu(
        *(nn.Conv2d(channels, 32, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(32, 48, 5), nn.MaxPool2d(2), nn.ReLU()),
        nn.Flatten(),
    )


def small(width: int, channels: int, size: int, batch_norm: bool = False) -> nn.Module:
    """Two 3 × 3 convolutions of `width` and 2 · `width` channels."""

    def block(inputs: int, outputs: int) -> list[nn.Module]:
        norm = [nn.BatchNorm2d(outputs)] if batch_norm else []
        return [nn.Conv2d(inputs, outputs, 3, padding=1), *norm, nn.MaxPool2d(2), nn.ReLU()]

    return _stage_per_relu(*block(channels, width), *block(width, 2 * width), nn.Flatten())


def mlp(width: int, channels: int, size: int) -> nn.Module:
    """Two hidden layers."""
    return _stage_per_relu(
        nn.Flatten(),
        *(nn.Linear(channels * size**2, width), nn.ReLU()),
        *(nn.Linear(width, width), nn.ReLU()),
    )


def digit_resnet(name: str, channels: int, size: int) -> nn.Module:
    """With the distillation paper's stem for Colored MNIST: 3 × 3 at stride 1, then the pooling."""
    resnet: Any = timm.create_model(name, num_classes=0)
    resnet.conv1 = nn.Conv2d(channels, 64, 3, padding=1, bias=False)
    return resnet


def _stage_per_relu(*layers: nn.Module) -> nn.Module:
    relus = [layer for layer in layers if isinstance(layer, nn.ReLU)]
    return SequentialTrunk(*layers, stages=relus, activations=relus)
