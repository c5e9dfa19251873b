"""A round of labelling: more rows in the sheet, and the page that shows them."""

from pathlib import Path

from shiftlab.data.readers.image_table import TEST, Listed
from shiftlab.errors import UserError
from shiftlab.labelling.page import render
from shiftlab.labelling.sheet import Sheet
from shiftlab.labelling.target import Target
from shiftlab.outputs import Output
from shiftlab.runs.folder import RunFolder


def suggest(run: RunFolder, out: Path, page: Output, count: int, at_random: bool) -> int:
    """The sheet also takes over the run's own labels, so that one file holds them all.

    Returns the number of new images.
    """
    target = Target(run)
    if out.resolve() in target.domain_paths:
        raise UserError(f"{out} is the run's source or target. Choose another name for --out.")
    listed = [*Sheet.read(out).listed, *(labeled := target.labeled())]
    # A test must also draw from the hard images that were asked for and left empty.
    taken = [each for each in listed if each.label or each.use == TEST or not at_random]
    choose = target.at_random if at_random else target.most_helpful
    if not (rows := choose(count, set(target.keys_of(taken)))):
        raise UserError(f"Every target image has been asked for already, so {out} is unchanged.")

    sheet = Sheet.read(out)  # again, as the user may have saved it meanwhile
    places = {key: row for row, key in enumerate(target.keys_of(sheet.listed))}
    new = [Listed(target.images.paths[row], use=TEST * at_random) for row in rows]
    keys = [*target.keys_of(labeled), *target.images.keys[rows]]
    for key, image in zip(keys, [*labeled, *new], strict=True):
        if key and key in places:
            sheet.complete(places[key], image)
        elif key:
            places[key] = len(sheet.rows)
            sheet.add(image)
    page.write(render(sheet, target.result.classes, target.images.reading, out))
    Output(out, "suggest", force=True).write(sheet.content())
    return len(rows)
