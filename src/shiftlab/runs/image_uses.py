"""images.csv: what a run did with each of the user's own images."""

import csv
from collections.abc import Mapping, Sequence

from shiftlab.data.decoding import picture_keys
from shiftlab.data.domain import Images, Pictures
from shiftlab.data.task import Task
from shiftlab.errors import UserError
from shiftlab.runs.folder import RunFolder
from shiftlab.storage import replacing

TEXT = {"newline": "", "encoding": "utf-8", "errors": "surrogateescape"}


def pixel_keys(images: Images) -> Sequence[str]:
    return images.keys.tolist() if isinstance(images, Pictures) else picture_keys(images, False)


def write_uses(folder: RunFolder, task: Task, adapts: bool, taught: Mapping[str, str]) -> None:
    """`taught` is handed down, so that a leak is seen through any chain of teachers."""
    with replacing(folder.images) as partial, partial.open("w", **TEXT) as file:  # type: ignore[call-overload]
        writer = csv.writer(file)
        writer.writerow(["path", "split", "pixels"])
        for split in ("src_train", "src_val", *["target_train"] * adapts, "test"):
            for part in getattr(task, split):
                images, keys = part.images, pixel_keys(part.images)
                writer.writerows((images.describe(at), split, keys[at]) for at in part.rows)
        writer.writerows((path, "teacher", key) for key, path in taught.items())


def images_learned(folder: RunFolder) -> dict[str, str]:
    """All that trained or selected its model: each one's digest, and where it lay."""
    return {key: path for path, split, key in _read(folder) if split != "test"}


def keys_in(folder: RunFolder, split: str) -> list[str]:
    """In the order of that split's rows."""
    return [key for _, its_split, key in _read(folder) if its_split == split]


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
