"""Decoding a whole domain, and what happens to the images that cannot be read."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from shiftlab.console import notice, progress
from shiftlab.data.domain import Domain, Images, ImageSubset
from shiftlab.errors import UserError, some
from shiftlab.fingerprint.code import code_digest
from shiftlab.fingerprint.content import digest
from shiftlab.preprocessing import UNREADABLE, Preprocessing
from shiftlab.storage import cached_file

CHUNK = 256


def decode_all(images: Images, preprocessing: Preprocessing) -> Iterator[np.ndarray]:
    """Each image's resized pixels. Ends with an error that names the unreadable ones."""
    broken = []
    for row, pixels in enumerate(_try_each(images, preprocessing)):
        if isinstance(pixels, Exception):
            broken.append(f"{images.describe(row)} ({pixels})")
        elif not broken:
            yield pixels
    if broken:
        listed = some(broken, separator="\n  ")
        raise UserError(
            f"Cannot read {len(broken)} of {len(images)} images:\n  {listed}\n"
            "Replace or remove them, or leave them out with data.skip_unreadable=true."
        )


def find_unreadable(images: Images) -> dict[int, Exception]:
    results = enumerate(_try_each(images, Preprocessing(size=1)))
    return {row: got for row, got in results if isinstance(got, Exception)}


def without_unreadable(domain: Domain) -> Domain:
    def find(path: Path) -> None:
        path.write_text(json.dumps(list(find_unreadable(domain.images))))

    key = digest(domain.images.digest, code_digest([__name__]))
    broken = json.loads(cached_file(f"unreadable/{key}.json", find).read_text())
    if not broken:
        return domain
    names = some(map(domain.images.describe, broken))
    notice(f"skipping {len(broken)} unreadable images of {domain.name}: {names}")
    rows = np.delete(np.arange(len(domain.images)), broken)
    per_image = {k: v[rows] for k, v in vars(domain).items() if isinstance(v, np.ndarray)}
    images = ImageSubset(domain.images, rows)
    return replace(domain, images=images, skipped=len(broken), **per_image)  # type: ignore[arg-type]


def _try_each(images: Images, preprocessing: Preprocessing) -> Iterator[np.ndarray | Exception]:
    def decode(row: int) -> np.ndarray | Exception:
        try:
            return preprocessing.resize(images.open(row))
        except UNREADABLE as error:
            return error

    rows = range(len(images))
    with ThreadPoolExecutor() as pool, progress("Decoding images", len(rows)) as report:
        for start in rows[::CHUNK]:  # In chunks, so that decoded images never pile up in memory.
            yield from pool.map(decode, rows[start : start + CHUNK])
            report(start)
