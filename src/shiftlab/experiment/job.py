"""One job's life: skip it, refuse it, or run it and record how it ended."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from shiftlab.config.groups import datasets
from shiftlab.config.saved import write_config
from shiftlab.config.schema import Settings
from shiftlab.config.settings import adapts, decisive
from shiftlab.console import notice, say, without_notices
from shiftlab.data.domain import Domain
from shiftlab.data.task import Task
from shiftlab.errors import DivergedError, ShiftlabError
from shiftlab.experiment.other_code import note_runs_under_other_code
from shiftlab.experiment.plan import Plan, earlier_result, make_plan, run_folder, run_name
from shiftlab.experiment.record import blank_result, data_record
from shiftlab.fingerprint.content import digest
from shiftlab.records import plain
from shiftlab.runs.folder import RunFolder
from shiftlab.runs.image_uses import write_uses
from shiftlab.runs.result import Result

if TYPE_CHECKING:
    from shiftlab.experiment.execute import Execution
    from shiftlab.experiment.trackers import Trackers

DIVERGENCE_REMEDY = "Lower the learning rate or the loss weights."


def run_job(
    settings: Settings,
    sweep: str | None,
    domains: dict[str, Domain] | None = None,
    trial: dict[str, Any] | None = None,
) -> tuple[RunFolder, Result]:
    """A search gives the domains that it has read, and says what the run is to it."""
    in_search = domains is not None  # which has already planned and rehearsed such a run
    as_planned = without_notices() if in_search else nullcontext()
    with _refusal_recorded(settings, sweep, trial), as_planned:
        plan = make_plan(settings, domains)
    if plan.folder.was_requeued():
        plan.settings.force = False
    if result := _settled(plan):
        return plan.folder, result
    note_runs_under_other_code(plan)

    with _refusal_recorded(settings, sweep, trial):
        from shiftlab.experiment.execute import Execution  # imports torch, which takes seconds
        from shiftlab.experiment.trackers import Trackers

        trackers, execution = Trackers(settings.logger), Execution(plan, rehearsed=in_search)
    _refusal_place(settings)[1].remove_refusal()
    with plan.folder.lock():
        # Again, since another process may have run it meanwhile.
        return plan.folder, _settled(plan) or _run(plan, execution, trackers, sweep, trial)


def _settled(plan: Plan) -> Result | None:
    """The earlier result, if running again would only repeat it."""
    result = earlier_result(plan)
    if not result or plan.settings.force:
        return None
    if result.status == "diverged":
        raise DivergedError(f"This run diverged before, in {plan.folder.path}. {result.error}")
    if result := plan.folder.finished_result():
        say("Already done; force=true trains it again.")
    return result


def _run(
    plan: Plan,
    execution: "Execution",
    trackers: "Trackers",
    sweep: str | None,
    trial: dict[str, Any] | None,
) -> Result:
    from shiftlab.runs.environment import environment
    from shiftlab.tracking.base import TrackedRun

    folder, settings, started = plan.folder, plan.settings, time.perf_counter()
    result = blank_result(settings, plan.run.hash, trial)
    result |= data_record(plan) | environment(execution.device, settings.trainer.precision)
    if folder.is_damaged():
        notice(f"a file of {folder.path} is damaged or missing, so the run makes it again.")
        folder.drop_torn_checkpoint()
    if settings.force:
        folder.checkpoint.unlink(missing_ok=True)  # The model stays until the new one is whole.
    elif earlier := folder.legible_result():
        result |= {key: earlier[key] for key in ("tracking_id", "seconds")}
        if folder.checkpoint.exists():
            result.arithmetic = earlier.arithmetic
    _begin(folder, result, settings)
    taught = {key: at for run in plan.forebears for key, at in run.taught_images().items()}
    is_own = settings.data.name not in datasets()  # A published dataset can be read again.
    if (is_own or taught) and settings.keep_weights:
        task = plan.run.task if is_own else Task((), (), ())
        has_few = bool(settings.data.val or settings.data.labels)
        write_uses(
            folder, task, adapts(settings) or has_few, taught, len(plan.target_labels.given) > 0
        )

    name = f"{run_name(settings)}/seed{settings.seed}" + (
        f"/trial{trial['number']}" if trial else ""
    )
    try:
        tracked = TrackedRun(result.tracking_id, name, folder.path, sweep, plain(settings))
        result |= execution.run(trackers.start(tracked), trackers)
        trackers.summarize(result)
        result.status = "ok"
    except DivergedError as error:
        result |= {"status": "diverged", "error": f"{error} {DIVERGENCE_REMEDY}"}
        raise DivergedError(f"Training diverged in {folder.path}. {result.error}") from error
    except Exception as error:
        result |= _failure(error)
        raise
    except BaseException:
        result.status = "interrupted"
        say(f"Interrupted. The same command resumes {folder.path}")
        raise
    finally:
        result.seconds = round(result.seconds + time.perf_counter() - started, 2)
        folder.write_result(result)
        trackers.finish(succeeded=result.status == "ok")
        if result.status in ("ok", "diverged"):
            folder.tidy(settings.keep_weights)
    return result


@contextmanager
def _refusal_recorded(
    settings: Settings, sweep: str | None, trial: dict[str, Any] | None
) -> Iterator[None]:
    """A sweep's job that cannot start still leaves a result, so that a report can count it."""
    try:
        yield
    except Exception as error:
        run_hash, folder = _refusal_place(settings)
        if sweep and not folder.path.exists():
            with folder.lock():
                _begin(folder, blank_result(settings, run_hash, trial) | _failure(error), settings)
        raise


def _refusal_place(settings: Settings) -> tuple[str, RunFolder]:
    """By the config alone, so that the job finds it again once its data or code is mended."""
    config_hash = digest(decisive(settings))
    return config_hash, run_folder(settings, config_hash)


def _begin(folder: RunFolder, result: Result, settings: Settings) -> None:
    folder.write_result(result)  # first, as it is what marks the folder as this run's
    write_config(folder, settings | {"force": False})


def _failure(error: Exception) -> dict[str, str]:
    known = isinstance(error, ShiftlabError)
    message = str(error) if known else "".join(traceback.format_exception(error))
    return {"status": "failed", "error": message}
