"""Images of any sizes in one tensor, from which a batch is cut in a few operations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from shiftlab.hardware import send

Shape = tuple[int, int]


@dataclass(frozen=True)
class Stock:
    pixels: Tensor  # uint8 of shape (P, 3): the images' rows, end to end
    shapes: np.ndarray  # each image's height and width
    starts: np.ndarray
    shape: Shape  # of a batch's images
    is_uniform: bool  # whether all have that shape already

    @classmethod
    def of(cls, images: Sequence[np.ndarray], shape: Shape) -> Self:
        shapes = np.array([image.shape[:2] for image in images])
        pixels = torch.from_numpy(np.concatenate([image.reshape(-1, 3) for image in images]))
        sizes = shapes.prod(axis=1)
        return cls(pixels, shapes, sizes.cumsum() - sizes, shape, bool((shapes == shape).all()))

    def to(self, device: torch.device) -> Self:
        return replace(self, pixels=send(self.pixels, device))

    def pin_memory(self) -> Self:
        return replace(self, pixels=self.pixels.pin_memory())

    def centres(self, rows: np.ndarray) -> Tensor:
        """uint8 of shape (N, 3, H, W), channels last in memory."""
        if self.is_uniform:
            images = self.pixels.view(-1, *self.shape, 3)
            return images.index_select(0, send(rows, images.device)).permute(0, 3, 1, 2)
        corners = (self.shapes[rows] - self.shape) // 2
        return self.cut(rows, np.hstack([corners, np.tile(self.shape, (len(rows), 1))]))

    def cut(self, rows: np.ndarray, boxes: np.ndarray, fill: int = 0) -> Tensor:
        """Each image's box (top, left, height, width), resized. `fill` lies around an image."""
        device = self.pixels.device
        table = send(np.column_stack([self.starts[rows], self.shapes[rows], boxes]), device)
        start, height, width, top, left, box_height, box_width = table.T[..., None, None]
        down, across = (torch.arange(side, device=device) for side in boxes[:, 2:].max(axis=0))
        y, x = top + down[:, None], left + across
        y_inside, x_inside = y.clamp(min=0).minimum(height - 1), x.clamp(min=0).minimum(width - 1)
        images = self.pixels[start + y_inside * width + x_inside]
        images.masked_fill_(((y != y_inside) | (x != x_inside))[..., None], fill)
        if (boxes[:, 2:] != self.shape).any():
            images = _resampled(images, box_height, self.shape[0]).transpose(1, 2)
            images = _resampled(images, box_width, self.shape[1]).transpose(1, 2)
            images = images.round_().to(torch.uint8, memory_format=torch.contiguous_format)
        return images.permute(0, 3, 1, 2)


def _resampled(images: Tensor, lengths: Tensor, to: int) -> Tensor:
    """The first `lengths` rows of each (H, W, 3) image as `to` rows: bilinear, and antialiased."""
    old, new = (torch.arange(n, device=images.device) + 0.5 for n in (images.shape[1], to))
    scale = lengths / to
    weights = (1 - (old - new[:, None] * scale).abs() / scale.clamp(min=1)).relu() * (old < lengths)
    weights /= weights.sum(dim=2, keepdim=True)
    return (weights @ images.flatten(2).float()).unflatten(2, images.shape[2:])
