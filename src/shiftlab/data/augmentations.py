"""Training transforms, on one uint8 image of shape (3, H, W)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.transforms import v2

from shiftlab.hardware import send
from shiftlab.preprocessing import Size, shape_of
from shiftlab.values import Portion, Share


class Unflipped(NamedTuple):
    """A batch on its way to the device, and which of its images are to be flipped there."""

    x: Tensor
    flips: Tensor

    def on(self, device: torch.device) -> Tensor:
        """x + flips · (flipped − x), exact in uint8. On a CPU, torch.where is ten times slower."""
        x, flips = send(self.x, device), send(self.flips, device)
        return x.flip(-1).sub_(x).mul_(flips.byte().view(-1, 1, 1, 1)).add_(x)


class CropFlip(v2.Compose):
    """Images differ in size, so the crop happens as they are copied into a batch."""

    def crop_and_note_flip(self, flips: list[bool], image: Tensor) -> Tensor:
        """With the same random draws as a call."""
        cropped = self.transforms[0](image)
        flips.append(torch.rand(1).item() < 0.5)
        return cropped


@dataclass(frozen=True, kw_only=True)
class Intensity:
    """After French et al. 2018: x ← clamp((x − ½) · s · a + b), drawn per image and channel.

    The sign s is random, the gain a is uniform in its range, and b in [0, 1]. It takes batches too.
    """

    min_gain: float
    max_gain: float

    def __call__(self, x: Tensor) -> Tensor:
        sign, gain, offset = torch.rand(3, *x.shape[:-2], 1, 1, device=x.device)
        gain = self.min_gain + (self.max_gain - self.min_gain) * gain
        changed = (x - 127.5) * gain.copysign(sign - 0.5) + 255 * offset
        return changed.clamp_(0, 255).round_().byte()


def crop_flip(image_size: Size) -> CropFlip:
    return CropFlip([v2.RandomCrop(image_size), v2.RandomHorizontalFlip()])


def zoom_flip(image_size: Size, min_area: Portion, then: Sequence[v2.Transform]) -> v2.Transform:
    zoom = v2.RandomResizedCrop(image_size, scale=(min_area, 1))
    return v2.Compose([zoom, v2.RandomHorizontalFlip(), *then])


def whole_image(
    image_size: Size, min_scale: Portion, light: float, shrunk: Share = 0.8
) -> v2.Transform:
    """Shrinks, shifts and relights. It keeps the edges, the hues, and left and right."""
    zoom_out = v2.RandomZoomOut(fill=128, side_range=(1, 1 / min_scale), p=shrunk)
    relight = v2.ColorJitter(brightness=light, contrast=light)
    return v2.Compose([zoom_out, v2.Resize(shape_of(image_size)), relight])
