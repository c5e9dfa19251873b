"""The report's folder. Only files that an earlier report wrote are ever replaced."""

from pathlib import Path

from shiftlab.errors import UserError
from shiftlab.storage import write_text

MANIFEST = ".shiftlab-report"  # lists the report's files


def check_destination(out: Path) -> None:
    is_free = not out.exists() or (out.is_dir() and not any(out.iterdir()))
    if not is_free and not (out / MANIFEST).is_file():
        raise UserError(
            f"{out} already exists and is not a report. Nothing was changed; "
            "choose another folder with --out."
        )


def write_files(out: Path, files: dict[str, bytes]) -> None:
    check_destination(out)
    manifest = out / MANIFEST
    listed = manifest.read_text(encoding="utf-8").splitlines() if manifest.is_file() else []
    present = {entry.name for entry in out.iterdir()} if out.is_dir() else set()
    if foreign := sorted((present - set(listed)) & files.keys()):
        raise UserError(f"{out / foreign[0]} is not from a report. Move it, or change --out.")
    earlier = present.intersection(listed)
    # First, so that what an interrupted report leaves behind is still known as a report's.
    write_text(manifest, "\n".join(sorted(earlier | files.keys())))
    for name in earlier:
        (out / name).unlink()
    for name, content in files.items():
        (out / name).write_bytes(content)
    write_text(manifest, "\n".join(sorted(files)))
