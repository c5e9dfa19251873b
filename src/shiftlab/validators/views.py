"""Changes that leave an image's class as it is.

Each takes images in [0, 1] of shape (N, C, H, W), and `draws` in [−1, 1] of shape (N, DRAWS).
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from shiftlab.seeding import generator

DRAWS = 4


def draws_for(size: int, purpose: str) -> Tensor:
    """The same at every checkpoint, so that all are shown the same images."""
    return torch.from_numpy(generator("view", purpose).uniform(-1, 1, (size, DRAWS))).float()


def moved(images: Tensor, draws: Tensor) -> Tensor:
    """Turned by up to 15°, scaled by up to 15%, and shifted by up to a tenth of each side."""
    turn, zoom, right, down = draws.to(images).T
    angle, scale = math.radians(15) * turn, 1 + 0.15 * zoom
    cos, sin = scale * angle.cos(), scale * angle.sin()
    affine = torch.stack([cos, -sin, 0.2 * right, sin, cos, 0.2 * down], dim=1).view(-1, 2, 3)
    grid = affine_grid(affine, list(images.shape), align_corners=False)
    return grid_sample(images, grid, padding_mode="border", align_corners=False)


def relit(images: Tensor, draws: Tensor) -> Tensor:
    """With up to 60% more or less contrast, and up to 0.3 brighter or darker. Hues stay."""
    contrast, brightness = draws.to(images).T[:2, :, None, None, None]
    mean = images.mean(dim=(2, 3), keepdim=True)
    return (mean + (1 + 0.6 * contrast) * (images - mean) + 0.3 * brightness).clamp(0, 1)
