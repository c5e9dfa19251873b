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
    in_sheet, labeled = set(target.keys_of(Sheet.read(out).listed)), target.labeled()
    of_run = dict(zip(target.keys_of(labeled), labeled, strict=True))
    choose = target.at_random if at_random else target.most_helpful
    if not (rows := choose(count, in_sheet | of_run.keys())):
        raise UserError(f"Every target image has been asked for already, so {out} is unchanged.")

    sheet = Sheet.read(out)  # again, as the user may have saved it meanwhile
    for key, image in of_run.items():
        if key and key not in in_sheet:
            sheet.add(image)
    for row in rows:
        sheet.add(Listed(target.images.paths[row], use=TEST * at_random))
    page.write(render(sheet, target.result.classes, target.images.reading, out))
    Output(out, "suggest", force=True).write(sheet.content())
    return len(rows)
