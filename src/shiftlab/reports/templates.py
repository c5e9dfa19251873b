"""Pages that hold all that they show, and in which a user's text stays text."""

import base64
import io
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image


def filled(template: str, **values: Any) -> bytes:
    """The template is named by its place in the package."""
    environment = Environment(
        loader=PackageLoader("shiftlab", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "percent": "{:.1%}".format}
    page = environment.get_template(template).render(version=version("shiftlab"), **values)
    return page.encode(errors="replace")  # A file's name may be no valid Unicode.


def thumbnail(image: Image.Image, side: int) -> str:
    """As a data URL. The image is shrunk in place."""
    image.thumbnail((side, side))
    image.save(file := io.BytesIO(), "jpeg", quality=85)
    return f"data:image/jpeg;base64,{_base64(file.getvalue())}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
