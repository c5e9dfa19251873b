"""The search folder's own files: its result, the selected model, and the best settings."""

import shutil
from collections import Counter
from typing import Any

import numpy as np
import torch
import yaml

from shiftlab.config.overrides import as_override, key_of
from shiftlab.config.saved import write_config
from shiftlab.config.schema import Settings
from shiftlab.config.settings import changing_callbacks, reads_source, recorded_on_source
from shiftlab.console import notice, say
from shiftlab.errors import ShiftlabError, UserError
from shiftlab.experiment.job import run_job
from shiftlab.experiment.record import blank_result
from shiftlab.outputs import Output
from shiftlab.runs.folder import RunFolder
from shiftlab.runs.result import Result
from shiftlab.runs.stored import StoredRun
from shiftlab.storage import claimed, replacing
from shiftlab.training.history import source_accuracies
from shiftlab.tuning.plan import Search
from shiftlab.tuning.work import Choice, Trials

# These name a task or a place, so they do not carry over to another task.
NOT_SAVED = (
    *("data.source", "data.target", "data.task", "data.root", "teacher.run", "seed"),
    *("data.val", "data.labels", "data.target_labeled", "data.class_subfolders"),
    *("out", "log_dir", "force", "logger", "search", "validator"),
)


def begin(search: Search) -> None:
    """A finished search keeps its model and result until an extension has a new one."""
    folder = search.folder
    for name in (None, *search.methods):
        _settings_file(search, name).check()
    with folder.lock():
        for lock in folder.locks.glob("*") if search.settings.force else ():
            with claimed(lock) as is_free:
                if not is_free:
                    raise UserError(f"Another process is working in {folder.path}. End it first.")
        earlier = folder.finished_result()
        blank = blank_result(search.settings, search.hash) | {"method": "search", "search": {}}
        result: Result = earlier if earlier and not search.settings.force else blank
        result.search |= {"methods": list(search.methods), "sampler": search.options.sampler}
        folder.write_result(result)
        search.is_begun = True
        if search.settings.force:
            (folder.path / "study.log").unlink(missing_ok=True)
            for place in (folder.path / "trials", folder.path / "reruns", folder.scratch):
                shutil.rmtree(place, ignore_errors=True)


def conclude(search: Search, trials: Trials) -> None:
    folder, names = search.folder, list(search.methods)
    places = [trials.trial_folder(m, n) for m in names for n in range(search.options.trials)]
    places += [place for name in names for place in trials.rerun_folders(name).values()]
    results = [place.legible_result() or Result(status="failed", seconds=0) for place in places]
    counts = Counter(result.status for result in results)
    counts["failed"] = len(results) - counts["ok"] - counts["diverged"]
    with folder.lock():
        if search.is_done():  # by the same command on another machine
            return
        winner = trials.best_of(names[0]) if len(names) == 1 else trials.choose(names)
        if winner is None:
            error = (
                f"{trials.selector.name} can select no checkpoint in {folder.path}: {counts['ok']} "
                f"runs finished, {counts['diverged']} diverged and {counts['failed']} failed."
            )
            folder.write_result(
                (folder.read_result() or Result()) | {"status": "failed", "error": error}
            )
            raise ShiftlabError(error)

        model = _with_weights(search, winner)
        best = {name: choice for name in names if (choice := trials.best_of(name))}
        result = model.result | {
            "hash": search.hash,
            "seconds": round(sum(each.seconds for each in results), 2),
            "selection": winner.run.result.selection | {"step": winner.step, "score": winner.score},
            "oracle": None,  # A trial's says nothing of the pool; the report does.
            "validation": source_accuracies(
                winner.run.history.set_index("step").loc[winner.step].to_dict()
            ),
            "search": {
                **{key: search.options[key] for key in ("trials", "reruns", "sampler")},
                **{"methods": names, "diverged": counts["diverged"], "failed": counts["failed"]},
                "selected": _record(search, winner)["trial"],
                "best": {name: _record(search, choice) for name, choice in best.items()},
            },
        }
        result.pop("lines", None)  # They are counted anew, of the search's own copies.
        # Never a new model beside an old result.
        folder.write_result(result | {"status": "running", "trial": None})
        _save_files(search, winner, model.folder, best)
        folder.write_result(result | {"trial": None})
        folder.tidy(keep_weights=True)


def _record(search: Search, choice: Choice) -> dict[str, Any]:
    assert choice.run.result.trial
    return {
        "trial": choice.run.folder.path.relative_to(search.folder.path).as_posix(),
        "step": choice.step,
        "score": choice.score,
        "params": choice.run.result.trial.params,
    }


def _with_weights(search: Search, winner: Choice) -> StoredRun:
    """The winning trial if it kept those weights, or else that trial trained again to that step."""
    trial = winner.run
    if trial.folder.model.is_file() and trial.result.selection.step == winner.step:
        return trial
    assert trial.result.trial
    name, params = trial.result.trial.method, trial.result.trial.params
    say(f"Training the selected {name} again, up to step {winner.step}, for its weights.")
    place = search.folder.scratch / f"{name}-{trial.folder.path.name}-{winner.step}"
    own = {"out": str(place), "force": False, "keep_weights": True}
    settings = _stopping_at(winner.step, search.settings_for(name, params | own))
    threads = torch.get_num_threads()
    torch.set_num_threads(trial.result.hardware["threads"])  # They change the rounding.
    try:
        replay = StoredRun(*run_job(settings, None, search.domains))
    finally:
        torch.set_num_threads(threads)

    index = trial.history["step"].tolist().index(winner.step)
    then, now = (run.output("target_train/logits", index) for run in (trial, replay))
    if not np.array_equal(then, now):
        same = (then.argmax(axis=1) == now.argmax(axis=1)).mean()
        notice(
            f"this machine did not repeat the trial exactly. The saved model agrees with it on "
            f"{same:.1%} of the target, and the test figures are the saved model's."
        )
    return replay


def _stopping_at(step: int, settings: Settings) -> Settings:
    validator = {
        "_target_": "shiftlab.validators.last.AtStep",
        "name": "at_step",
        "step": step,
        "source_threshold": 0.0,
        "reads_source": reads_source(settings),  # for the same split
    }
    # What the source-only model records is part of its identity.
    quiet = {
        "recorded": recorded_on_source(settings),
        "logger": {},
        "callbacks": changing_callbacks(settings),
    }
    return settings | quiet | {"validator": validator, "patience": 0, "patience_from": 0.0}


def _save_files(search: Search, winner: Choice, model: RunFolder, best: dict[str, Choice]) -> None:
    folder, trial = search.folder, winner.run
    copies = {model.model: folder.model, trial.folder.history: folder.history}
    if model.images.exists():
        copies[model.images] = folder.images
    for source, place in copies.items():
        with replacing(place) as partial:
            shutil.copyfile(source, partial)
    write_config(folder, Settings(trial.config, out=None, keep_weights=True))
    for name, choice in [(None, winner), *best.items()]:
        _settings_file(search, name).write(_saved_settings(search, choice.run.result).encode())


def _settings_file(search: Search, method: str | None) -> Output:
    """Of the best trial, or of one method's. Users edit these."""
    path = search.folder.path / (f"best/{method}.yaml" if method else "best.yaml")
    return Output(path, "search", search.settings.force, "Move it away, and repeat the command.")


def _saved_settings(search: Search, result: Result) -> str:
    assert result.trial
    params, marked = result.trial.params, result.selection.uses_target_labels
    prefixes = tuple(f"{name}." for name in NOT_SAVED)
    shared = [word for word in search.words if not f"{key_of(word)}.".startswith(prefixes)]
    words = [
        f"method={result.trial.method}",
        *shared,
        *map(as_override, params, params.values()),
    ]
    words += ["tuned_on_target_labels=true"] * marked
    usage = (
        "# For another task: shiftlab train --settings THIS_FILE data.source=... data.target=...\n"
    )
    return usage + yaml.safe_dump(words, allow_unicode=True)
