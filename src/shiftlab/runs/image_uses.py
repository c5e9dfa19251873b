"""images.csv: what a run did with each of the user's own images."""

import csv
from collections.abc import Iterable

from shiftlab.data.domain import Pictures
from shiftlab.data.task import Task
from shiftlab.errors import UserError
from shiftlab.runs.folder import RunFolder
from shiftlab.storage import replacing

TEXT = {"newline": "", "encoding": "utf-8", "errors": "surrogateescape"}


def write_uses(folder: RunFolder, task: Task, adapts: bool, taught: Iterable[str]) -> None:
    """`taught` is handed down, so that a leak is seen through any chain of teachers."""
    with replacing(folder.images) as partial, partial.open("w", **TEXT) as file:  # type: ignore[call-overload]
        writer = csv.writer(file)
        writer.writerow(["path", "split", "pixels"])
        for split in ("src_train", "src_val", *["target_train"] * adapts, "test"):
            for part in getattr(task, split):
                images: Pictures = part.images
                writer.writerows((images.paths[row], split, images.keys[row]) for row in part.rows)
        writer.writerows(("", "teacher", key) for key in taught)


def images_learned(folder: RunFolder) -> list[str]:
    """The digests of all that trained or selected its model."""
    try:
        with folder.images.open(**TEXT) as file:  # type: ignore[call-overload]
            return sorted({row["pixels"] for row in csv.DictReader(file) if row["split"] != "test"})
    except (OSError, KeyError) as error:
        raise UserError(
            f"{folder.images} is missing or changed. It says which images the teacher saw, so that "
            "the student is not tested on them. Restore it, or train the teacher again."
        ) from error
