"""A saved config has steps where the user gave epochs, and so another budget on every task."""

from collections import defaultdict

from shiftlab.data.sampling import steps_per_epoch
from shiftlab.reports.discovery import Run


def restore_epochs(runs: list[Run]) -> None:
    """Where whole epochs explain a dataset's budgets with fewer values, they take their place."""
    for stage in ("", "pretrain."):
        budgets = defaultdict(list)
        for run in runs:
            if f"{stage}steps" in run.settings and "domains" in run.stored.result:
                budgets[run.task.data, run.protocol].append(run)
        for own in budgets.values():
            epochs = [_epochs(run, stage) for run in own]
            steps = {run.settings[f"{stage}steps"] for run in own}
            if None not in epochs and len(set(epochs)) < len(steps):
                for run, count in zip(own, epochs, strict=True):
                    del run.settings[f"{stage}steps"]
                    run.settings[f"{stage}epochs"] = str(count)


def _epochs(run: Run, stage: str) -> int | None:
    split = (
        "target_train" if run.adapts and not stage and run.method != "source_only" else "src_train"
    )
    try:
        sizes = [each[split] for each in run.stored.result["domains"].values() if split in each]
        batch = int(run.settings[f"{stage or 'data.'}batch_size"])
        length = steps_per_epoch(sum(sizes), batch * (1 if run.adapts else len(sizes)))
        epochs, rest = divmod(int(run.settings[f"{stage}steps"]), length)
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
        return None  # The record does not say.
    return None if rest else epochs
