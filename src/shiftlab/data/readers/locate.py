from collections.abc import Sequence
from pathlib import Path

from shiftlab.errors import UserError


def locate(what: str, root: str, candidates: Sequence[str]) -> Path:
    """The first of the `candidates` that exists under `root`. The first is also the usual one."""
    base = Path(root).expanduser().absolute()
    for candidate in candidates:
        if (base / candidate).exists():
            return base / candidate
    raise UserError(
        f"Cannot find {what} under {base}. Put it at {base / candidates[0]}, "
        "or point data.root or SHIFTLAB_DATA to the folder that holds your datasets."
    )
