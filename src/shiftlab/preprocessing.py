"""From an image file to the pixels that a model reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image

register_heif_opener()

# Pillow reports damaged files through all of these.
UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError)
# By EXIF orientation. ImageOps.exif_transpose rewrites every tag, and fails on a mistyped one.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
Size = int | tuple[int, int]  # a square's side, or height and width


def open_image(path: Path) -> Image.Image:
    with Image.open(path) as file:
        return as_shown(file)


def as_shown(original: Image.Image) -> Image.Image:
    """The picture as a viewer shows it: upright, in 8-bit RGB, on white where it is transparent."""
    original.load()  # which turns a TIFF upright by itself
    turn = TURNS.get(original.getexif().get(ExifTags.Base.Orientation, 1))
    image = original if turn is None else original.transpose(turn)
    if image.mode.startswith("I;16") or (image.mode, original.format) == ("I", "PPM"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))  # convert() would clip
    if image.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no agreed white; save it with 8 or 16 bits")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def shape_of(size: Size) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


@dataclass(frozen=True)
class Preprocessing:
    """Stretch to the size, or scale until the image covers size / crop_fraction and then crop."""

    size: Size
    crop_fraction: float | None = None

    def __post_init__(self) -> None:
        height, width = shape_of(self.size)  # A config or a file gives a list.
        object.__setattr__(self, "size", height if height == width else (height, width))

    @property
    def shape(self) -> tuple[int, int]:
        return shape_of(self.size)

    def resize(self, image: Image.Image) -> np.ndarray:
        """Pixels of shape (H, W, 3), not yet cropped: training may crop elsewhere."""
        height, width = self.shape
        if self.crop_fraction is not None:
            sides = (height, image.height), (width, image.width)
            scale = max(round(side / self.crop_fraction) / given for side, given in sides)
            width, height = round(image.width * scale), round(image.height * scale)
        return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        height, width = self.shape
        top, left = (len(pixels) - height) // 2, (pixels.shape[1] - width) // 2
        return pixels[top : top + height, left : left + width]
