"""Small convolutional nets that draw and judge images, for any trunk."""

import math
from typing import NamedTuple

from torch import Tensor, nn

SEED_SIZE, MAX_SIZE = 4, 64


def canvas_size(image_shape: tuple[int, int]) -> int:
    """The power of two nearest to the image size, from 8 to 64."""
    return min(max(2 ** round(math.log2(max(image_shape))), 2 * SEED_SIZE), MAX_SIZE)


def image_generator(inputs: int, size: int, width: int) -> nn.Module:
    """Vectors to RGB images in [−1, 1], doubling the size with each transposed convolution."""
    channels = _channels(size, width)[::-1]
    layers: list[nn.Module] = [
        nn.Linear(inputs, channels[0] * SEED_SIZE**2),
        nn.Unflatten(1, (channels[0], SEED_SIZE, SEED_SIZE)),
    ]
    for wide, narrow in zip(channels, [*channels[1:], 3], strict=True):
        layers += [nn.BatchNorm2d(wide), nn.ReLU(), nn.ConvTranspose2d(wide, narrow, 4, 2, 1)]
    return nn.Sequential(*layers, nn.Tanh())


class Verdict(NamedTuple):
    real: Tensor
    classes: Tensor
    embedding: Tensor


class ImageCritic(nn.Module):
    """Says whether an image is a real source image, and of which class."""

    def __init__(self, size: int, width: int, classes: int, embedding: int | None = None) -> None:
        super().__init__()
        channels, layers = _channels(size, width), list[nn.Module]()
        for narrow, wide in zip([3, *channels[:-1]], channels, strict=True):
            layers += [nn.Conv2d(narrow, wide, 4, 2, 1), nn.LeakyReLU(0.2)]
        features = channels[-1] * SEED_SIZE**2
        self.trunk = nn.Sequential(*layers, nn.Flatten())
        self.embed = nn.Linear(features, embedding) if embedding else nn.Identity()
        self.real_head = nn.Linear(embedding or features, 1)
        self.class_head = nn.Linear(features, classes)

    def forward(self, x: Tensor) -> Verdict:
        features = self.trunk(x)
        embedding = self.embed(features)
        return Verdict(self.real_head(embedding), self.class_head(features), embedding)


def _channels(size: int, width: int) -> list[int]:
    return [width * 2**level for level in range(int(math.log2(size // SEED_SIZE)))]
