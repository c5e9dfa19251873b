"""A part of a dataset is put together in a hidden folder, and renamed once it can be read."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from shiftlab.console import say
from shiftlab.data.downloading.archives import unpack
from shiftlab.data.downloading.fetch import BadDownloadError, fetch
from shiftlab.data.downloading.sources import DatasetPart, RemoteFile
from shiftlab.errors import UserError


def install(part: DatasetPart, root: Path, verify: Callable[[Path], object]) -> None:
    """`verify` takes a root, and raises a UserError unless the part is readable there.

    The caller holds a lock on the root.
    """
    destination = root / part.folder
    if destination.exists() and any(destination.iterdir()):
        raise UserError(
            f"{destination} exists but holds no complete copy, and is never overwritten. "
            "Complete it, or move it away and download again."
        )
    with _scratch(root / ".partial-download") as scratch:
        staged = scratch / "root" / part.folder
        try:
            for file in part.files:
                _stage(file, staged, scratch / "file")
            verify(scratch / "root")
        except (BadDownloadError, UserError) as error:
            raise UserError(
                f"Cannot download {part.folder}, and nothing of it was installed.\n  {error}\n"
                f"{_manual_steps(part, destination)}"
            ) from error
        destination.parent.mkdir(parents=True, exist_ok=True)
        # The lists go first: until the folder follows, the part counts as absent.
        for name in [file.name for file in part.files if _is_list(file)]:
            if not destination.with_name(name).exists():
                staged.with_name(name).rename(destination.with_name(name))
        if destination.exists():
            destination.rmdir()
        staged.rename(destination)


def _stage(file: RemoteFile, staged: Path, scratch: Path) -> None:
    failures = []
    for url in file.urls:
        try:
            with _scratch(scratch):
                path = fetch(file, url, scratch)
                if _is_list(file):
                    staged.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(staged.with_name(file.name))
                elif _is_table(file):
                    staged.mkdir(parents=True, exist_ok=True)
                    path.rename(staged / file.name)
                else:
                    say(f"Unpacking {file.name}")
                    unpack(path, staged)
            return
        except BadDownloadError as error:
            failures.append(f"{url}: {error}")
    raise BadDownloadError("\n  ".join(failures))


def _manual_steps(part: DatasetPart, destination: Path) -> str:
    inside = [file.name for file in part.files if _is_table(file)]
    if archives := [file.name for file in part.files if not (_is_list(file) or _is_table(file))]:
        inside.append(f"the content of {', '.join(archives)}")
    steps = f"To install a copy by hand, put {', '.join(inside)} in {destination}"
    if lists := " and ".join(file.name for file in part.files if _is_list(file)):
        steps += f", and {lists} in {destination.parent}"
    return f"{steps}."


def _is_list(file: RemoteFile) -> bool:
    return file.name.endswith(".txt")


def _is_table(file: RemoteFile) -> bool:
    return file.name.endswith(".csv")


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)  # what a killed download left
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
