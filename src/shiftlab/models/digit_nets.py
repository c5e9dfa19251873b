"""Trunks for small images. Each pools before its ReLU, which gives the same values for less."""

from collections.abc import Callable
from functools import partial

from torch import nn


def lenet() -> nn.Module:
    """The adaptation paper's trunk for MNIST: 1,200 features at 32 × 32."""
    return nn.Sequential(
        *(nn.Conv2d(3, 32, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(32, 48, 5), nn.MaxPool2d(2), nn.ReLU()),
        nn.Flatten(),
    )


def small(width: int, batch_norm: bool = False) -> nn.Module:
    """Two 3 × 3 convolutions of `width` and 2 · `width` channels."""

    def block(inputs: int, outputs: int) -> list[nn.Module]:
        norm = [nn.BatchNorm2d(outputs)] if batch_norm else []
        return [nn.Conv2d(inputs, outputs, 3, padding=1), *norm, nn.MaxPool2d(2), nn.ReLU()]

    return nn.Sequential(*block(3, width), *block(width, 2 * width), nn.Flatten())


DIGIT_NETS: dict[str, Callable[[], nn.Module]] = {
    "lenet": lenet,
    "small": partial(small, 16),
    "small_bn": partial(small, 16, batch_norm=True),
    "small_wide": partial(small, 48),
}
