"""What a job will do and where, worked out without importing torch."""

from copy import deepcopy
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import Any, Literal

from shiftlab.config.combinations import check_combination
from shiftlab.config.saved import completed
from shiftlab.config.schema import Settings
from shiftlab.config.settings import changing_callbacks, decisive, pretraining, probing, targets
from shiftlab.data.domain import Domain
from shiftlab.data.task import TargetLabels, Task
from shiftlab.errors import some
from shiftlab.experiment.domains import published_task
from shiftlab.experiment.input_files import input_files_digest
from shiftlab.experiment.other_code import code_difference
from shiftlab.experiment.own_trunks import settle_trunks
from shiftlab.experiment.protocols import count_epochs
from shiftlab.experiment.reading import settle_reading
from shiftlab.experiment.taught import check_test_is_unseen
from shiftlab.experiment.teacher_run import TeacherRun
from shiftlab.fingerprint.code import reached_code
from shiftlab.fingerprint.content import digest
from shiftlab.fingerprint.sources import is_from_an_index
from shiftlab.runs.folder import RunFolder
from shiftlab.runs.result import Result
from shiftlab.storage import cache_root

# With the config's `_target_`s, these reach all the code that decides a result.
ENGINE = "shiftlab.experiment.plan.make_plan", "shiftlab.experiment.execute.Execution"


@dataclass(frozen=True)
class Stage:
    """One training, and digests of all that decides its result."""

    settings: Settings
    task: Task
    fingerprint: dict[str, Any]
    code_modules: dict[str, str] = field(default_factory=dict)

    @property
    def hash(self) -> str:
        return digest(self.fingerprint)

    def cache(self, arithmetic: str) -> RunFolder:
        """The hash is the same on every machine, and so cannot say how the model was computed."""
        return RunFolder(cache_root() / "models" / f"{self.hash}-{arithmetic}")


@dataclass(frozen=True)
class Plan:
    run: Stage
    pretraining: Stage | None  # of the source-only model or the teacher
    probes: list[Stage]  # whose errors score the images for pruning
    teacher_run: TeacherRun | None
    forebears: list[TeacherRun]  # that one, and the runs whose weights a trunk starts from
    domains: dict[str, Domain]
    target_labels: TargetLabels
    folder: RunFolder
    epochs: dict[str, int]  # the budgets that were given in epochs, by key

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @property
    def role(self) -> Literal["start", "teacher", "result"] | None:
        """What the pretrained model is to this run."""
        return self.settings.pretrain.role

    @property
    def uses_target_labels(self) -> bool:
        """Whichever validator selects."""
        labels, teacher = self.target_labels, self.teacher_run
        inherited = self.settings.tuned_on_target_labels or (teacher and teacher.uses_target_labels)
        return bool(inherited or len(labels.given) or labels.in_source)

    @property
    def code_modules(self) -> dict[str, str]:
        """A digest of each module's part in this run, or else in its pretraining."""
        return (self.pretraining.code_modules if self.pretraining else {}) | self.run.code_modules


def make_plan(settings: Settings, read: dict[str, Domain] | None = None) -> Plan:
    """`read` keeps the domains from one call to the next, for the many runs of a search."""
    settings = deepcopy(settings)
    data, role = settings.data, settings.pretrain.role
    teacher_run = None
    if path := settings.teacher.run:
        teacher_run = TeacherRun.open(path)
        teacher_run.impose_split_seed(data)

    domains = {} if read is None else read
    task, labels = read_task(settings, domains, teacher_run)
    forebears = [*filter(None, [teacher_run]), *settle_trunks(settings, task)]
    epochs = count_epochs(settings, task)
    source, earlier, start = task.without_target(), None, None
    if teacher_run:
        teacher_run.check_fits(task, data, domains[data.target])
        if not data.domains_are_paths:
            check_test_is_unseen(teacher_run, task, data)
        start = teacher_run.digest
    elif role:
        earlier = _stage(pretraining(settings), source, source.digest, None)
        start = earlier.hash
    run = _stage(settings, task, digest(task.digest, labels.digest), start)
    probes = [_stage(each, source, source.digest, None) for each in probing(settings)]
    folder = run_folder(settings, run.hash)
    return Plan(run, earlier, probes, teacher_run, forebears, domains, labels, folder, epochs)


def read_task(
    settings: Settings, domains: dict[str, Domain], teacher_run: TeacherRun | None
) -> tuple[Task, TargetLabels]:
    """It adds the domains that it reads to `domains`."""
    if settings.data.domains_are_paths:
        from shiftlab.experiment.own_data import (
            own_task,  # imports pandas and SciPy, which take a second
        )

        task, labels = own_task(settings, domains, teacher_run)
    else:
        task, labels = published_task(settings, domains, teacher_run)
    settle_reading(settings.data, domains, teacher_run)
    return task if settings.data.cache_images else task.uncached(), labels


def run_folder(settings: Settings, run_hash: str) -> RunFolder:
    if settings.out:
        return RunFolder(Path(settings.out).expanduser())
    return RunFolder(Path(settings.log_dir, run_name(settings), run_hash[:10]).expanduser())


def run_name(settings: Settings) -> str:
    data = settings.data
    task = f"{'+'.join(data.source)}-to-{data.target}"
    return f"{data.name}/{task}/{settings.method.name}"


def earlier_result(plan: Plan) -> Result | None:
    """What the folder says of this same run. An error if it holds anything else."""

    def describe(other: Result) -> str:
        return f"another run, which differs in {some(_differences(plan, other), limit=5)}"

    return plan.folder.own_result(plan.run.hash, describe)


def _differences(plan: Plan, result: Result) -> list[str]:
    if code := code_difference(plan, result):
        return [code]
    if plan.folder.config.is_file():
        theirs, ours = (decisive(completed(c)) for c in (plan.folder.read_config(), plan.settings))
        if keys := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
            return keys
    theirs, ours = result.fingerprint, plan.run.fingerprint
    return [f"its {part.replace('_', ' ')}" for part in ours if ours[part] != theirs.get(part)]


def _stage(settings: Settings, task: Task, data_digest: str, start: str | None) -> Stage:
    check_combination(settings)
    kept = settings | {"logger": None, "callbacks": changing_callbacks(settings)}
    names = [*targets(kept)]
    packages = {name.partition(".")[0] for name in names} - {"shiftlab"}
    own = {settings.method["_target_"].partition(".")[0], *filterfalse(is_from_an_index, packages)}
    code = reached_code([*ENGINE, *names], own)
    fingerprint = {
        "config": digest(decisive(settings)),
        "data": data_digest,
        "code": code.digest,
        "pretrained_model": start,
        "input_files": input_files_digest(settings),
    }
    return Stage(settings, task, fingerprint, code.modules)
