"""One page that shows the images without a label, and saves the sheet with the labels given."""

from collections.abc import Sequence
from pathlib import Path
from string import ascii_lowercase, digits

from shiftlab.console import notice
from shiftlab.data.domain import UNLABELED
from shiftlab.fingerprint.content import digest
from shiftlab.labelling.sheet import Sheet
from shiftlab.preprocessing import UNREADABLE, Reading, open_image
from shiftlab.reports.templates import filled, thumbnail
from shiftlab.spreadsheets import to_cell

KEYS = digits[1:] + digits[0] + ascii_lowercase
MOST_KEYS = 12  # Beyond that, a name is easier to type than a key is to remember.
SIDE = 640  # pixels


def render(sheet: Sheet, classes: Sequence[str], reading: Reading, file: Path) -> bytes:
    """It shows no prediction, which would sway the labels."""
    images, above = [], len(sheet.titles) + 1
    for row, each in enumerate(sheet.listed, start=above):
        if each.label == UNLABELED:
            try:
                picture = thumbnail(open_image(each.path, reading), SIDE)
            except UNREADABLE as error:
                notice(f"the page leaves out {each.path} ({error}).")
                continue
            images.append({"row": row, "name": each.path.name, "picture": picture})
    keys = shortcuts(classes)
    content = {
        "file": file.name,
        "store": f"shiftlab {digest(str(file.absolute()), classes)}",
        "table": sheet.table,
        "path": sheet.column("path"),
        "label": sheet.column("label"),
        "images": images,
        "classes": [{"name": n, "cell": to_cell(n), "key": keys.get(n, "")} for n in classes],
    }
    return filled("labelling/page.html.jinja", content=content)


def shortcuts(classes: Sequence[str]) -> dict[str, str]:
    """A class's initial, else another of its letters, else any key. None if there are too many."""
    keys: dict[str, str] = {}
    for wishes in (slice(1), slice(None)) if len(classes) <= MOST_KEYS else ():
        for name in sorted(set(classes) - keys.keys(), key=lambda name: (len(name), name)):
            free = (
                k for k in (name.lower() + KEYS)[wishes] if k in KEYS and k not in keys.values()
            )
            if key := next(free, None):
                keys[name] = key
    return keys
