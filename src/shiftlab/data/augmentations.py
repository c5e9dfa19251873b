"""Training transforms, on one uint8 image of shape (3, H, W)."""

from torchvision.transforms import v2


def crop_flip(image_size: int) -> v2.Transform:
    return v2.Compose([v2.RandomCrop(image_size), v2.RandomHorizontalFlip()])
