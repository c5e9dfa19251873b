"""From an image file to the pixels that a model reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

# Pillow reports damaged files through all of these.
UNREADABLE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)


def open_image(path: Path) -> Image.Image:
    """The picture as a viewer shows it: upright, in 8-bit RGB, on white where it is transparent."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    if image.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no agreed white; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):  # convert() would clip 16 bits instead of scaling them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


@dataclass(frozen=True)
class Preprocessing:
    """Stretch to size × size, or scale the shorter side to size / crop_fraction and then crop."""

    size: int
    crop_fraction: float | None = None

    def resize(self, image: Image.Image) -> np.ndarray:
        """Pixels of shape (H, W, 3), not yet cropped: training may crop elsewhere."""
        width = height = self.size
        if self.crop_fraction is not None:
            scale = round(self.size / self.crop_fraction) / min(image.size)
            width, height = round(image.width * scale), round(image.height * scale)
        return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        top, left = ((side - self.size) // 2 for side in pixels.shape[:2])
        return pixels[top : top + self.size, left : left + self.size]
