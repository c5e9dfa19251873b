"""The folder of a report or an analysis. Only files that an earlier one wrote are ever replaced."""

from pathlib import Path

from shiftlab.errors import UserError
from shiftlab.storage import write_text


def check_destination(out: Path, kind: str = "report") -> None:
    is_free = not out.exists() or (out.is_dir() and not any(out.iterdir()))
    if not is_free and not _manifest(out, kind).is_file():
        raise UserError(
            f"{out} already exists and is not a {kind}. Nothing was changed; "
            "choose another folder with --out."
        )


def write_files(out: Path, files: dict[str, bytes], kind: str = "report") -> None:
    check_destination(out, kind)
    manifest = _manifest(out, kind)
    listed = manifest.read_text(encoding="utf-8").splitlines() if manifest.is_file() else []
    present = {entry.name for entry in out.iterdir()} if out.is_dir() else set()
    if foreign := sorted((present - set(listed)) & files.keys()):
        raise UserError(f"{out / foreign[0]} is not from a {kind}. Move it, or change --out.")
    earlier = present.intersection(listed)
    # First, so that what an interrupted command leaves behind is still known as its own.
    write_text(manifest, "\n".join(sorted(earlier | files.keys())))
    for name in earlier:
        (out / name).unlink()
    for name, content in files.items():
        (out / name).write_bytes(content)
    write_text(manifest, "\n".join(sorted(files)))


def _manifest(out: Path, kind: str) -> Path:
    """It lists the files."""
    return out / f".shiftlab-{kind.replace(' ', '-')}"
