"""CelebA (Liu et al. 2015) in OoD-Bench's environments (Ye et al. 2022): sex predicts blondness."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np

from shiftlab.console import notice
from shiftlab.data.domain import Domain, ImageFiles
from shiftlab.data.readers.celeba_table import GROUPS, Faces, Group, read_table
from shiftlab.data.readers.locate import MissingDataError, find, locate
from shiftlab.errors import UserError, some
from shiftlab.fingerprint.content import file_digest
from shiftlab.seeding import derive_seed

Quota = tuple[str, Group, int]  # how many images of a group a domain takes

IMAGES = "img_align_celeba"
LISTS = {"train1": "tr_env1.csv", "train2": "tr_env2.csv", "test": "te_env.csv"}
ATTRIBUTE_FILES = "list_attr_celeba.txt", "list_attr_celeba.csv", "Anno/list_attr_celeba.txt"
LAST_TRAINING_IMAGE = 162770  # of CelebA's own partition


@dataclass(frozen=True, kw_only=True)
class CelebABlond:
    root: str
    folders: list[str]  # where the images' folder and the annotations may lie under the root
    group_sizes: dict[str, dict[str, dict[str, int]]]  # by domain, class and attribute

    def read(self, domain: str, spellings: Sequence[str]) -> Domain:
        folder = locate("CelebA's images", self.root, self._candidates(IMAGES, f"Img/{IMAGES}"))
        if (folder / IMAGES).is_dir():  # Kaggle's copy
            folder /= IMAGES
        if not (present := set(os.listdir(folder))):  # noqa: PTH208, as 200,000 Paths are slow
            raise MissingDataError(f"Found no images in {folder}.")

        faces, listing, variant = self._faces(domain)
        names = sorted(faces)  # so that a seed draws the same split however a list is sorted
        if missing := [name for name in names if name not in present]:
            raise UserError(
                f"{folder} lacks {len(missing):,} of the images that {domain} takes from "
                f"{listing}: {some(missing, limit=5)}. Restore them from a complete copy."
            )
        labels, attributes = map(np.array, zip(*(faces[name] for name in names), strict=True))
        images = ImageFiles([folder / name for name in names])
        return Domain(domain, images, labels, folder=folder, attributes=attributes, variant=variant)

    def _faces(self, domain: str) -> tuple[Faces, Path, str]:
        """A domain's images, the file that they come from, and the variant that this makes."""
        base = Path(self.root).expanduser().absolute()
        found = {
            name: path
            for name, file in LISTS.items()
            if (path := find(base, self._candidates(f"blond_split/{file}")))
        }
        if len(found) == len(LISTS):
            paths = tuple(found.values())
            faces = _listed(paths, tuple(map(file_digest, paths)))[domain]
            return faces, found[domain], "CelebA-Blond from OoD-Bench's lists"
        if found:
            absent = " and ".join(file for name, file in LISTS.items() if name not in found)
            raise UserError(
                f"Found {some(found.values())} but not {absent}. Add what is missing, "
                "or remove all of the lists to draw the environments from CelebA's attributes."
            )
        if table := find(base, self._candidates(*ATTRIBUTE_FILES)):
            faces = _drawn(base, table, file_digest(table), tuple(self._quotas()))[domain]
            return faces, table, "CelebA-Blond redrawn from CelebA's attributes"
        usual = base / self.folders[0]
        raise UserError(
            f"Found CelebA's images but no labels. Put OoD-Bench's {', '.join(LISTS.values())} in "
            f"{usual / 'blond_split'}, or {ATTRIBUTE_FILES[0]} in {usual}. {_fetch_hint(base)}"
        )

    def _candidates(self, *names: str) -> list[str]:
        return [f"{folder}/{name}" for folder in self.folders for name in names]

    def _quotas(self) -> Iterator[Quota]:
        for domain in LISTS:
            for label, attribute in GROUPS.values():
                size = self.group_sizes[domain][label][attribute]
                if type(size) is not int or size < 1:
                    raise UserError(
                        f"data.reader.group_sizes.{domain}.{label}.{attribute} must be "
                        f"a whole number from 1 up, not {size!r}."
                    )
                yield domain, (label, attribute), size


# Each domain is read by itself but depends on the others. The digests only key these caches.
@lru_cache(maxsize=1)
def _listed(paths: tuple[Path, ...], digests: tuple[str, ...]) -> dict[str, Faces]:
    lists = [read_table(path) for path in paths]
    for (first, its), (second, others) in combinations(zip(paths, lists, strict=True), 2):
        if shared := sorted(its.keys() & others.keys()):
            raise UserError(
                f"{first} and {second.name} both list {some(shared, limit=5)}. "
                "An image cannot be in two environments, so remove it from one."
            )
    return dict(zip(LISTS, lists, strict=True))


@lru_cache(maxsize=1)
def _drawn(root: Path, path: Path, digest: str, quotas: tuple[Quota, ...]) -> dict[str, Faces]:
    faces = read_table(path)
    pools: dict[tuple[bool, Group], list[str]] = defaultdict(list)
    # Shuffled by name alone: were a seed involved, a teacher could have seen a later run's test.
    for name in sorted(faces, key=lambda name: derive_seed("celeba", name)):
        pools[int(name.partition(".")[0]) > LAST_TRAINING_IMAGE, faces[name]].append(name)

    domains: dict[str, Faces] = defaultdict(dict)
    for domain, group, size in quotas:
        pool = pools[domain == "test", group]
        if len(pool) < size:
            side = "above" if domain == "test" else "up to"
            raise UserError(
                f"{path} has too few {'/'.join(group)} images numbered {side} "
                f"{LAST_TRAINING_IMAGE}: {domain} needs {size:,}, and {len(pool):,} are left. "
                "Use the complete file, or lower data.reader.group_sizes."
            )
        domains[domain] |= dict.fromkeys(pool[:size], group)
        del pool[:size]
    notice(
        f"OoD-Bench's lists are absent, so the environments are drawn from the {len(faces):,} "
        f"images in {path}. This rebuilds their design, not their membership. "
        f"{_fetch_hint(root)}"
    )
    return domains


def _fetch_hint(root: Path) -> str:
    command = f"shiftlab data download celeba_blond --root {shlex.quote(str(root))}"
    return f"To fetch the lists, run: {command}"
