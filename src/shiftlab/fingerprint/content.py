"""Digests of values and files."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shiftlab.console import progress
from shiftlab.storage import cached_file


def digest(*values: object) -> str:
    """A digest of arrays and of anything that JSON can hold. The order of keys is ignored."""
    hashed = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            hashed.update(f"{value.dtype}{value.shape}".encode())
            hashed.update(np.ascontiguousarray(value).data)
        else:
            hashed.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return hashed.hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def files_digest(paths: Sequence[Path]) -> str:
    """A digest of the files' contents, in order. They are read again only if one was touched."""

    def write(memo: Path) -> None:
        digests = []
        with progress("Fingerprinting images", len(paths)) as report:
            for path in paths:
                digests.append(file_digest(path) if path.exists() else None)
                report(len(digests))
        memo.write_text(digest(digests))

    return cached_file(f"digests/{digest([_stamp(path) for path in paths])}", write).read_text()


def _stamp(path: Path) -> tuple[str | int, ...]:
    try:
        stat = path.stat()
    except FileNotFoundError:  # It is named with the other unreadable images when they are decoded.
        return (str(path),)
    # Copying tools restore mtime, but cannot set ctime.
    return str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
