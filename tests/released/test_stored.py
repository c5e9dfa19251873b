"""Each release trains in a process of its own, and today's code opens what it stored."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

import shiftlab
from shiftlab.cli.main import main
from shiftlab.models.trust import Trust
from tests.helpers import REPOSITORY, Run, files_under, write_office
from tests.released.history import RELEASES, since, unpack

pytestmark = pytest.mark.released

OLD_DEPENDENCIES = REPOSITORY / ".venv" / "released"  # from `make test-released`
TINY = "model=small trainer=cpu data.batch_size=8 steps=4 validations=2"
# Long enough that the models' answers and accuracies differ.
PRETRAINING = (
    "data.image_size=16 pretrain.batch_size=8 pretrain.steps=24 pretrain.validations=1 "
    "pretrain.optimizer.lr=3e-3"
)
# So that the stored model is an adapted one.
ADAPTING = "source_only_may_win=false validator.source_threshold=0 critic.width=16"
OFFICE = f"data=office31 data.source=amazon data.target=webcam {PRETRAINING}"
FOLDERS = f"data=folders data.source=data/office31/amazon data.target=new {PRETRAINING}"
# By folder: the releases that could write it, its status, and the command.
STORED = {
    "source_only": (RELEASES, "ok", f"train method=source_only {OFFICE}"),
    "adapted": (RELEASES, "ok", f"train method=mcd {OFFICE} {ADAPTING} optimizer.lr=1e-3"),
    "distilled": (RELEASES, "ok", f"train method=kd {OFFICE} teacher=small_bn"),
    "search": (
        since("a159f1d"),
        "ok",
        f"search method=dann {OFFICE} {ADAPTING} "
        "search.trials=2 search.reruns=1 search.try_defaults=false",
    ),
    "folders": (since("56e47f3"), "ok", f"train method=mcc {FOLDERS} {ADAPTING} model.frozen=true"),
    "failed": (RELEASES, "failed", f"train -m method=kd {OFFICE} teacher.run=missing"),
    "interrupted": (RELEASES, "interrupted", f"train method=im {OFFICE} {ADAPTING}"),
}
FINISHED = [name for name, (_, status, _) in STORED.items() if status == "ok"]
# A saved config names its logger. W&B takes seconds to start, so only one run has it.
LOGGERS = {("19aa9d2", "distilled"): "wandb", ("56e47f3", "adapted"): "tensorboard"}


def command_for(commit, name):
    logger = LOGGERS.get((commit, name), "none")
    place = "log_dir" if name == "failed" else "out"  # Only a sweep records a refused job.
    return f"{STORED[name][2]} {TINY} logger={logger} {place}=logs/{name}"


def write(commit, home):
    write_office(home / "data" / "office31", per_class=25)
    shutil.copytree(home / "data" / "office31" / "webcam" / "images", home / "new")
    commands = {n: command_for(commit, n).split() for n in STORED if commit in STORED[n][0]}
    environment = os.environ | {
        "PYTHONPATH": f"{home / 'src'}{os.pathsep}{OLD_DEPENDENCIES}",
        "SHIFTLAB_DATA": str(home / "data"),
        "SHIFTLAB_CACHE": str(home / "cache"),
    }
    script = [sys.executable, Path(__file__).with_name("write.py")]
    subprocess.run(
        script, input=json.dumps(commands), text=True, cwd=home, env=environment, check=True
    )


class Release:
    """The working folder of someone who used that release, and has since upgraded."""

    def __init__(self, commit, home):
        self.commit, self.home, self.logs, self.images = commit, home, home / "logs", home / "new"
        self.answers = json.loads((home / "answers.json").read_text())
        self.files = self.read_files()
        for name, (releases, status, _) in STORED.items():
            assert commit not in releases or self.run(name).result["status"] == status, name

    def read_files(self):
        # W&B links to a log that lies elsewhere.
        return {
            path: data for path, data in files_under(self.logs).items() if not path.is_symlink()
        }

    def run(self, name):
        return Run(next((self.logs / name).rglob("result.json")).parent)


@pytest.fixture(scope="module")
def written():
    return {}


@pytest.fixture
def old(commit, written, tmp_path_factory, isolated):
    if commit not in written:
        home = unpack(commit, tmp_path_factory.mktemp(commit), "src", "conf")
        written[commit] = None  # so that a release that fails is not tried for every test
        write(commit, home)
        written[commit] = Release(commit, home)
    release = written[commit]
    assert release, f"{commit} did not run, as an earlier test shows."
    # An upgrade keeps the cache, whose old entries must not be misread.
    os.environ["SHIFTLAB_CACHE"] = str(release.home / "cache")
    os.environ["SHIFTLAB_DATA"] = str(release.home / "data")
    yield release
    before, release.files = release.files, release.read_files()
    assert release.files == before, "Opening a stored folder changed it."


def each(*names):
    cases = [(commit, name) for name in names for commit in STORED[name][0]]
    return pytest.mark.parametrize(("commit", "name"), cases)


def each_release(commits=RELEASES):
    return pytest.mark.parametrize("commit", commits)


def rows_of(file):
    with Path(file).open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def config_of(run):
    return yaml.safe_load((run.path / "config.yaml").read_bytes())


def answers_of(folder, images):
    return {str(p.path): p.probabilities for p in shiftlab.load(folder).predict(images)}


def roughly(answers, tolerance=1e-5):
    return {path: pytest.approx(row, abs=tolerance) for path, row in answers.items()}


def label_of(row):
    return max(row, key=row.get)


def accuracy_of(answers):
    return mean(label_of(row) == Path(path).parent.name for path, row in answers.items())


@each(*FINISHED)
def test_it_answers_as_it_did(old, name):
    folder, answers = old.logs / name, old.answers[name]
    assert answers_of(folder, old.images) == roughly(answers)

    shiftlab.command(f"predict {folder} {old.images} --probabilities --out said.csv")
    said = rows_of("said.csv")
    assert {row["path"]: row["label"] for row in said} == {
        path: label_of(row) for path, row in answers.items()
    }
    assert {row["path"]: float(row["p_one"]) for row in said} == pytest.approx(
        {path: row["one"] for path, row in answers.items()}, abs=1e-4
    )

    shiftlab.command(f"evaluate {folder / 'model.safetensors'} {old.images} --out scores.json")
    assert json.loads(Path("scores.json").read_text())["accuracy"] == pytest.approx(
        accuracy_of(answers)
    )


@each(*FINISHED, "interrupted")
def test_python_opens_it(old, name):
    stored, run = old.run(name), shiftlab.open_run(old.logs / name)
    assert run.result == stored.result
    assert run.config.method.name == run.result.method
    assert run.history["step"].tolist() == [row["step"] for row in stored.history]


@each_release(RELEASES[:1])
def test_its_model_exports(old):
    shiftlab.command(f"export {old.logs / 'adapted'} --format torch --out model.pt2")
    path, answer = next(iter(old.answers["adapted"].items()))
    pixels = np.array(Image.open(path).resize((18, 18), Image.BILINEAR).crop((1, 1, 17, 17)))
    (exported,) = torch.export.load("model.pt2").module()(torch.from_numpy(pixels)[None])
    assert exported.tolist() == pytest.approx(list(answer.values()), abs=1e-5)


@each(*FINISHED)
def test_it_teaches(old, name):
    teacher, method = old.run(name), "target_kd" if name == "folders" else "at"
    shiftlab.command(f"train method={method} teacher.run={teacher.path} {TINY} logger=none out=new")
    student = Run(Path("new")).result
    assert student["data"] == teacher.result["data"]
    # A teacher that never saw the target is tested on all of it.
    whole = accuracy_of(old.answers[name])
    expected = whole if name == "source_only" else teacher.result["test"]["accuracy"]
    assert student["baseline"]["accuracy"] == pytest.approx(expected)


@each("adapted")
def test_a_student_on_folders_is_not_tested_on_what_it_saw(old, name):
    teacher, source = old.run(name), old.home / "data" / "office31" / "dslr"
    folders = f"data=folders data.source={source} data.target={old.images} data.image_size=16"
    words = f"method=kd teacher.run={teacher.path} {folders} {TINY} model.pretrained=false"
    shiftlab.command(f"train {words} logger=none out=new")
    baseline = Run(Path("new")).result["baseline"]
    assert baseline["n"] == teacher.result["test"]["n"]
    assert baseline["accuracy"] == pytest.approx(teacher.result["test"]["accuracy"])


@each(*FINISHED)
def test_its_config_trains_the_same_model_again(old, name):
    shiftlab.command(f"train --config-path {old.logs / name} out=again")
    model = shiftlab.load("again")
    model.trust = Trust()  # These releases did not calibrate.
    answers = {str(p.path): p.probabilities for p in model.predict(old.images)}
    assert answers == roughly(old.answers[name], 1e-3)


@each("interrupted", "search")
def test_its_command_does_not_mix_todays_work_into_it(old, name, capsys):
    assert main([*command_for(old.commit, name).split()[:-1], f"out={old.logs / name}"]) == 1
    assert "Nothing was changed" in capsys.readouterr().err


@each_release()
def test_a_report_gives_the_stored_figures(old):
    shiftlab.command(f"report {old.logs} --out report")
    results = {path.parent: Run(path.parent).result for path in old.logs.rglob("result.json")}
    statuses = {str(path): r["status"] for path, r in results.items() if "search" not in r}
    assert {row["folder"]: row["status"] for row in rows_of("report/runs.csv")} == statuses

    rows = [row for row in rows_of("report/accuracy.csv") if row["validator"] != "oracle"]
    reruns = [result for path, result in results.items() if "reruns" in path.parts]
    # A search's row is averaged with its rerun, whose seed brings another source-only model.
    others = {
        "search": [rerun["test"] for rerun in reruns],
        "source_only": [rerun["baseline"] for rerun in reruns],
    }
    for name in (name for name in FINISHED if old.commit in STORED[name][0]):
        result = old.run(name).result
        tests = [result["test"], *others.get(name, [])]
        figures = [
            (row["metric"], float(row["mean"]))
            for row in rows
            if (row["data"], row["method"]) == (result["data"], result["method"]) and row["mean"]
        ]
        assert figures == [
            (metric, pytest.approx(100 * mean(test[metric] for test in tests)))
            for metric in ("accuracy", "macro_accuracy")
        ], name


@each("adapted", "folders")
def test_it_is_analyzed_beside_its_baseline(old, name):
    shiftlab.command(f"analyze cka {old.logs / name} --baseline --out cka")
    first_stages = rows_of("cka/cka.csv")[0]
    assert int(first_stages["images"]) == len(old.answers[name])
    assert float(first_stages["cka"]) > 0.99  # Four steps hardly move a trunk.


@each("search")
def test_its_best_settings_train_another_task(old, name):
    shiftlab.command(f"train --settings {old.logs / name} data.target=dslr logger=none out=new")
    check_uses_best_dann(old.run(name), Run(Path("new")))


@each("search")
def test_a_search_starts_from_it(old, name):
    words = f"method=mcc_dann {OFFICE} {ADAPTING} {TINY} search.trials=1 logger=none out=new"
    shiftlab.command(f"search {words} search.start_from={old.logs / name}")
    check_uses_best_dann(old.run(name), Run(Path("new")))


def check_uses_best_dann(search, run):
    best = search.result["search"]["best"]["dann"]["params"]
    for key in ("method.domain_weight", "method.grl_weight", "optimizer.lr"):
        group, name = key.split(".")
        assert config_of(run)[group][name] == best[key]
