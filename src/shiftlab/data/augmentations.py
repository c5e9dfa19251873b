"""Training transforms, on one uint8 image of shape (3, H, W)."""

from collections.abc import Sequence

from torchvision.transforms import v2


def crop_flip(image_size: int) -> v2.Transform:
    return v2.Compose([v2.RandomCrop(image_size), v2.RandomHorizontalFlip()])


def zoom_flip(image_size: int, min_area: float, then: Sequence[v2.Transform]) -> v2.Transform:
    zoom = v2.RandomResizedCrop(image_size, scale=(min_area, 1))
    return v2.Compose([zoom, v2.RandomHorizontalFlip(), *then])
