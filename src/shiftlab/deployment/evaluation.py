"""A saved model's answers on labeled images, and its scores on them."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from scipy.stats import mannwhitneyu

from shiftlab.console import notice
from shiftlab.data.readers.class_names import spelled_as
from shiftlab.data.readers.few_labels import as_typed, filled_in
from shiftlab.data.readers.image_table import TEST, Listed
from shiftlab.data.readers.own import list_images
from shiftlab.errors import UserError, some
from shiftlab.reports.mistakes import Answer, reliability
from shiftlab.runs.result import Evaluation, UnknownScores
from shiftlab.training.scoring import scores


class Examined(NamedTuple):
    answers: list[Answer]
    scores: Evaluation


def labeled_images(path: Path, classes: Sequence[str]) -> list[Listed]:
    """Of a table with test rows only those, since its others may have trained."""
    every = list_images(path)
    if tests := [each for each in every if each.use == TEST]:
        notice(f"scoring only the rows of {path} that have use=test.")
    listed = filled_in(tests or every, path)
    if path.is_file() and not tests and (empty := len(every) - len(listed)):
        notice(f"rows of {path} that have no label, and are left out: {empty}.")
    listed = as_typed(classes, spelled_as(classes, listed, path))
    if unknown := sorted({each.label for each in listed} - set(classes)):
        problem = f"{path} has classes that the model does not know: {some(unknown)}."
        if all(each.label in unknown for each in listed):
            raise UserError(f"{problem} It knows {some(classes)}, and none of these is there.")
        notice(f"{problem} Their images only score the flag for unknown images.")
    return listed


def examine(answers: list[Answer], classes: Sequence[str], skipped: int) -> Examined:
    index = {name: number for number, name in enumerate(classes)}
    known = [each for each in answers if each.truth in index]
    others = [each for each in answers if each.truth not in index]
    if not known:
        raise UserError("None of the images of the model's classes can be read.")
    said, labels = torch.tensor([(index[each.label], index[each.truth]) for each in known]).T
    figures = Evaluation(
        scores(said, labels, classes),
        skipped=skipped,
        calibration_error=reliability(known).error,
        false_alarms=_flagged(known),
        unknown=_unknown_scores(known, others) if others else None,
    )
    return Examined(answers, figures)


def _flagged(answers: list[Answer]) -> float | None:
    return None if answers[0].unknown is None else fmean(bool(a.unknown) for a in answers)


def _unknown_scores(known: list[Answer], others: list[Answer]) -> UnknownScores:
    auroc = None
    if known[0].unknown is not None:
        ours, theirs = ([each.likeness for each in own] for own in (known, others))
        auroc = float(mannwhitneyu(ours, theirs).statistic) / (len(ours) * len(theirs))
    classes = sorted({each.truth for each in others})
    return UnknownScores(classes=classes, n=len(others), flagged=_flagged(others), auroc=auroc)
