"""data=folders: from the paths that the user gave to a task."""

from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

from shiftlab.config.schema import DataSettings, Settings
from shiftlab.data.domain import UNLABELED, Domain, ImageFiles
from shiftlab.data.own_task import build_own_task, keys_of
from shiftlab.data.readers.class_names import spelled_as, usual_names
from shiftlab.data.readers.few_labels import as_typed, check_labels, filled_in, without_test_rows
from shiftlab.data.readers.image_table import Listed, labels_file
from shiftlab.data.readers.levels import check_class_level
from shiftlab.data.readers.own import as_domain, labeled_only, list_images
from shiftlab.data.task import TargetLabels, Task, UnknownClassError
from shiftlab.errors import UserError, some
from shiftlab.experiment.reading import read_alike
from shiftlab.experiment.taught import known_to
from shiftlab.experiment.teacher_run import TeacherRun

NOT_CLASSES = "If the target's subfolders or labels are not classes, set data.target_labeled=false."


def own_task(
    settings: Settings, domains: dict[str, Domain], teacher_run: TeacherRun | None
) -> tuple[Task, TargetLabels]:
    """It adds the domains that it reads to `domains`."""
    data = settings.data
    if data.label_shift:
        raise UserError(
            "data.label_shift thins the target of a named dataset by its labels, and your own "
            "target is used as it is. Drop it, or remove images from the target's folder."
        )
    paths = {name: Path(domain["path"]) for name, domain in data.domains.items()}
    if not domains:
        _check_apart(paths, data)
        listings = {name: _listing(name, path, data) for name, path in paths.items()}
        classes = usual_names(each.label for name in data.source for each in listings[name])
        listings = {n: spelled_as(classes, each, paths[n]) for n, each in listings.items()}
        if data.labels:
            listings[data.labels] = as_typed(classes, listings[data.labels])
            check_labels(classes, listings[data.labels], paths[data.labels])
        files = {n: ImageFiles([each.path for each in own]) for n, own in listings.items()}
        files, value_range = read_alike(files, settings, teacher_run)
        for name, listed in listings.items():
            domain = as_domain(name, listed, files[name], data.skip_unreadable)
            domains[name] = replace(domain, value_range=value_range)
    target, taught = domains[data.target], None
    few = domains.get(data.val or data.labels or "")
    if teacher_run:
        compared = {key for domain in domains.values() for key in keys_of(domain)}
        taught = partial(known_to, teacher_run, data=data, compared=compared)
    try:
        return build_own_task(
            [domains[name] for name in data.source],
            target,
            few,
            trains_on_few=bool(data.labels),
            split_seed=data.split_seed,
            test_on_all=settings.protocol.splits == "whole_target",
            taught=taught,
        )
    except UnknownClassError as error:
        if error.domain != data.target:
            raise
        raise UserError(f"{error} {NOT_CLASSES}") from error


def _listing(name: str, path: Path, data: DataSettings) -> list[Listed]:
    listed = list_images(path)
    if name == data.labels:
        return filled_in(listed, path)
    if name != data.target:
        listed = without_test_rows(listed, path)
        listed = labeled_only(listed, path)
        by_folders = path.is_dir() and not labels_file(path)
        if name in data.source and by_folders and not data.class_subfolders:
            check_class_level(listed, path)
        return listed
    if not data.target_labeled:
        return [each._replace(label=UNLABELED) for each in listed]
    loose = [each.path for each in listed if each.label == UNLABELED]
    if 0 < len(loose) < len(listed):
        classes = sorted({each.label for each in listed} - {UNLABELED})
        raise UserError(
            f"Some images of {path} are labeled as {some(classes, 5)}, and others are not: "
            f"{some(loose, 3)}. {NOT_CLASSES} To use the labeled ones, give them as data.labels."
        )
    return listed


def _check_apart(paths: dict[str, Path], data: DataSettings) -> None:
    """Or the target's folder would count as one of the source's classes."""
    for outer, inner in permutations(paths, 2):
        is_inside = paths[inner].resolve().is_relative_to(paths[outer].resolve())
        is_few = outer == data.target and inner in (data.val, data.labels)
        if is_inside and paths[inner].is_dir() and not is_few:
            raise UserError(f"{paths[inner]} lies inside {paths[outer]}. Move it out of there.")
