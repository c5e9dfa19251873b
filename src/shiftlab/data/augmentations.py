"""Training transforms, on one uint8 image of shape (3, H, W)."""

from collections.abc import Sequence

from torchvision.transforms import v2

from shiftlab.preprocessing import Size, shape_of


def crop_flip(image_size: Size) -> v2.Transform:
    return v2.Compose([v2.RandomCrop(image_size), v2.RandomHorizontalFlip()])


def zoom_flip(image_size: Size, min_area: float, then: Sequence[v2.Transform]) -> v2.Transform:
    zoom = v2.RandomResizedCrop(image_size, scale=(min_area, 1))
    return v2.Compose([zoom, v2.RandomHorizontalFlip(), *then])


def whole_image(image_size: Size, min_scale: float, light: float) -> v2.Transform:
    """Shrinks, shifts and relights. It keeps the edges, the hues, and left and right."""
    zoom_out = v2.RandomZoomOut(fill=128, side_range=(1, 1 / min_scale), p=0.8)
    relight = v2.ColorJitter(brightness=light, contrast=light)
    return v2.Compose([zoom_out, v2.Resize(shape_of(image_size)), relight])
