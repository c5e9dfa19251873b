"""ColorJitter's four changes, with a factor for each image of a float batch in [0, 1]."""

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import rgb_to_grayscale


def brightened(x: Tensor, factors: Tensor) -> Tensor:
    return (x * factors).clamp(0, 1)


def contrasted(x: Tensor, factors: Tensor) -> Tensor:
    return rgb_to_grayscale(x).mean(dim=(2, 3), keepdim=True).lerp(x, factors).clamp(0, 1)


def saturated(x: Tensor, factors: Tensor) -> Tensor:
    return rgb_to_grayscale(x).lerp(x, factors).clamp(0, 1)


def hue_turned(x: Tensor, turns: Tensor) -> Tensor:
    """Each pixel keeps its largest and smallest channel, and moves round the hexagon of hues."""
    (low, high), (r, g, b) = x.aminmax(dim=1, keepdim=True), x.split(1, dim=1)
    chroma = high - low
    along = torch.where(
        high == r, g - b, torch.where(high == g, b - r + 2 * chroma, r - g + 4 * chroma)
    )
    sixths = along / chroma.clamp(min=1e-9) + 6 * turns
    k = (sixths + torch.arange(5, 0, -2, device=x.device)[:, None, None]) % 6
    return high - chroma * k.minimum(4 - k).clamp(0, 1)
