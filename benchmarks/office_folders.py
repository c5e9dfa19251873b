"""Office-31 as a user's folders, made of links: flat and withheld webcam, and long-tailed copies.

python benchmarks/office_folders.py data/office31 OUT
"""

import sys
from pathlib import Path

import numpy as np

LARGEST = {"amazon": 80, "webcam": 40, "dslr": 20}  # images of a long-tailed copy's largest class
RATIO = 20


def link(image: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(image)


def split_webcam(office: Path, out: Path) -> None:
    images = sorted(office.glob("webcam/images/*/*"))
    for number, row in enumerate(np.random.default_rng(0).permutation(len(images))):
        image = images[row]
        if number < round(0.7 * len(images)):
            link(image, out / "unlabeled" / f"{number:04}.jpg")
        else:
            link(image, out / "new-images" / image.parent.name / image.name)


def long_tails(office: Path, out: Path) -> None:
    """Classes shrink in the order of their size in webcam, so that each has enough images."""
    folders = sorted(office.glob("webcam/images/*"), key=lambda f: (-len([*f.iterdir()]), f.name))
    for domain, largest in LARGEST.items():
        for rank, name in enumerate(folder.name for folder in folders):
            images = sorted((office / domain / "images" / name).iterdir())
            count = round(largest * RATIO ** (-rank / (len(folders) - 1)))
            for row in np.random.default_rng(0).permutation(len(images))[:count]:
                link(images[row], out / "long-tailed" / domain / name / images[row].name)


if __name__ == "__main__":
    office, out = (Path(word).absolute() for word in sys.argv[1:])
    split_webcam(office, out)
    long_tails(office, out)
    (out / "labeled").symlink_to(office / "amazon")
