"""Finding a dataset's files, however a copy spells their names."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from shiftlab.errors import UserError

NO_SEPARATORS = str.maketrans("", "", " _-")


class MissingDataError(UserError):
    """Not there at all, as opposed to damaged."""


def locate(what: str, root: str, candidates: Sequence[str]) -> Path:
    """The first of the `candidates` that exists under `root`. The first is also the usual one."""
    base = Path(root).expanduser().absolute()
    if path := find(base, candidates):
        return path
    raise MissingDataError(
        f"Cannot find {what} under {base}. Put it at {base / candidates[0]}, "
        "or point data.root or SHIFTLAB_DATA to the folder that holds your datasets."
    )


def find(base: Path, candidates: Iterable[str]) -> Path | None:
    for candidate in candidates:
        paths = [base]
        for name in Path(candidate).parts:
            paths = [child for path in paths for child in _children_called(name, path)]
        if paths:
            return paths[0]
    return None


def folded(name: str) -> str:
    """The same for `Real World`, `real_world` and `RealWorld`."""
    return composed(name).casefold().translate(NO_SEPARATORS)


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents decomposed


def _children_called(name: str, folder: Path) -> list[Path]:
    """The exact spelling comes first."""
    if not folder.is_dir():
        return []
    alike = [path for path in folder.iterdir() if folded(path.name) == folded(name)]
    return sorted(filter(Path.exists, alike), key=lambda path: (path.name != name, path.name))
