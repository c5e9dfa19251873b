"""images.csv: what a run did with each of the user's own images."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from shiftlab.data.decoding import picture_keys
from shiftlab.data.domain import Images, Pictures
from shiftlab.data.task import SPLITS, Task
from shiftlab.errors import UserError
from shiftlab.runs.folder import RunFolder
from shiftlab.storage import replacing

TEXT = {"newline": "", "encoding": "utf-8", "errors": "surrogateescape"}


def pixel_keys(images: Images) -> Sequence[str]:
    return images.keys.tolist() if isinstance(images, Pictures) else picture_keys(images, False)


def write_uses(
    folder: RunFolder, task: Task, adapts: bool, taught: Mapping[str, str], has_labels: bool
) -> None:
    """`taught` is handed down, so that a leak is seen through any chain of teachers."""
    with replacing(folder.images) as partial, partial.open("w", **TEXT) as file:  # type: ignore[call-overload]
        writer = csv.writer(file)
        writer.writerow(["path", "split", "pixels"])
        splits = {name: getattr(task, name) for name in SPLITS if adapts or name != "target_train"}
        for split, parts in (splits | {"labels": task.target_train[-1:] * has_labels}).items():
            for part in parts:
                images, keys = part.images, pixel_keys(part.images)
                writer.writerows((images.describe(at), split, keys[at]) for at in part.rows)
        writer.writerows((path, "teacher", key) for key, path in taught.items())


def images_learned(folder: RunFolder) -> dict[str, str]:
    """All that trained or selected its model: each one's digest, and where it lay."""
    return {key: path for path, split, key in _read(folder) if split != "test"}


def keys_in(folder: RunFolder, split: str) -> list[str]:
    """In the order of that split's rows."""
    return [key for _, its_split, key in _read(folder) if its_split == split]


def labeled_paths(folder: RunFolder) -> set[Path]:
    """Of the images of data.labels that trained."""
    return {Path(path).resolve() for path, split, _ in _read(folder) if split == "labels"}


def _read(folder: RunFolder) -> list[tuple[str, str, str]]:
    try:
        with folder.images.open(**TEXT | {"encoding": "utf-8-sig"}) as file:  # type: ignore[call-overload]
            folder.require_whole(folder.images)
            rows = csv.DictReader(file, restval="")
            return [(row["path"], row["split"], row["pixels"]) for row in rows]
    except (OSError, KeyError, csv.Error) as error:
        raise UserError(
            f"{folder.images} is missing or changed. It says which images the run saw, so that no "
            "student is tested on them. Restore it, or train that run again."
        ) from error
