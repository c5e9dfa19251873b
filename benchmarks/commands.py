"""Whole commands on Office-31 as a user's folders, against those of an earlier release."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.office_folders import link, split_webcam
from benchmarks.timing import alternating, print_ratios, timed
from shiftlab.config.datasets import dataset_settings

RELEASE = "56e47f3"
REPOSITORY = Path(__file__).parents[1]
FOLDERS = "data=folders data.source=labeled data.target=unlabeled"
README = {
    "search": f"search {FOLDERS} out=best",
    "student": "train method=target_kd teacher.run=best model=mobilenetv3_small out=small",
    "predict": "predict small new-images --out predictions.csv",
    "export": "export small --format onnx --out model.onnx",
}
AS_LONG = "steps=600 validations=10"
PHOTOS, TRIALS, ROUNDS = 2000, 10, 2


@dataclass(frozen=True)
class Version:
    code: Path
    home: Path  # its working folder, with a cache of its own

    def seconds(self, command: str) -> float:
        path = os.pathsep.join([str(self.code / "src"), str(REPOSITORY / ".venv" / "released")])
        environment = os.environ | {"PYTHONPATH": path, "SHIFTLAB_CACHE": str(self.home / "cache")}
        environment["WANDB_MODE"] = "offline"
        words = [sys.executable, "-m", "shiftlab", *command.split()]
        options = {"cwd": self.home, "env": environment, "stdout": subprocess.DEVNULL}
        return timed(partial(subprocess.run, words, check=True, **options), repeats=1)


def run(device: torch.device) -> None:
    with both_versions() as versions:
        four_commands(versions)
        a_trial(versions)
        predicting(versions)


@contextmanager
def both_versions() -> Iterator[dict[str, Version]]:
    office = Path(dataset_settings("office31", None).root, "office31")
    with TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "-C", REPOSITORY, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        codes = {"shiftlab": REPOSITORY, RELEASE: Path(scratch)}
        versions = {name: Version(code, Path(scratch, name)) for name, code in codes.items()}
        for home in (each.home for each in versions.values()):
            split_webcam(office, home)
            link(office / "amazon", home / "labeled")
            for number, photo in enumerate(sorted(office.glob("amazon/images/*/*"))[:PHOTOS]):
                link(photo, home / "photos" / f"{number:04}.jpg")
        yield versions


def four_commands(versions: dict[str, Version]) -> None:
    """Once, from an empty cache. It leaves the features and the model that the others need."""
    times = {
        step: _compare(f"The README's {step}", versions, lambda v, line=line: v.seconds(line), 1)
        for step, line in README.items()
    }
    totals = {name: [sum(each[name][0] for each in times.values())] for name in versions}
    print_ratios("The four together", totals)
    for name, version in versions.items():
        for model in ("best", "small"):
            version.seconds(f"evaluate {model} new-images --out {model}.json")
            scores = json.loads((version.home / f"{model}.json").read_text(encoding="utf-8"))
            figures = f"{scores['accuracy']:.1%}, macro {scores['macro_accuracy']:.1%}"
            print(f"The accuracy of {name}'s {model}: {figures}", file=sys.stderr)


def a_trial(versions: dict[str, Version]) -> None:
    """A longer search less a shorter one, which leaves out their start and end."""

    def seconds(version: Version, words: str = "") -> float:
        search = f"search {FOLDERS} method=mcc out=trials force=true {words}"
        shutil.rmtree(version.home / "trials", ignore_errors=True)
        few, many = (version.seconds(f"{search} search.trials={n}") for n in (1, 1 + TRIALS))
        return (many - few) / TRIALS

    timers = {name: partial(seconds, version) for name, version in versions.items()}
    timers["shiftlab at the release's length"] = partial(seconds, versions["shiftlab"], AS_LONG)
    print_ratios("A trial of mcc on cached features", alternating(timers, ROUNDS))


def predicting(versions: dict[str, Version]) -> None:
    work = f"predict on {PHOTOS:,} photos with DINOv2"
    _compare(work, versions, lambda version: version.seconds("predict best photos"), 1)


def _compare(
    work: str, versions: dict[str, Version], measure: Callable[[Version], float], rounds: int
) -> dict[str, list[float]]:
    seconds = alternating({name: partial(measure, v) for name, v in versions.items()}, rounds)
    print_ratios(work, seconds)
    return seconds
