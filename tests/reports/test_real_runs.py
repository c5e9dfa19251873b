import json
import sys

import pytest

from shiftlab.cli.main import main
from tests.reports.folders import Report

OWN = """
from shiftlab.validators.base import Validator

class Earliest(Validator):
    def score(self, checkpoint):
        return -checkpoint.step
"""


def test_a_search_is_reported_as_it_chose(project, logs):
    words = "method=dann,mcc search.trials=2 search.reruns=1 data.source=amazon"
    assert main(["search", *project.words(*words.split())[1:]]) == 0
    (folder,) = logs.glob("*/*/search/*")
    result = json.loads((folder / "result.json").read_text())
    report = Report(project.path)

    assert len(report.rows("runs")) == 6
    method = result["method"]
    (rerun,) = (project.run(path).result for path in folder.glob(f"reruns/{method}/*"))
    row = report.row("accuracy", method=method, validator="coherence", metric="macro_accuracy")
    both = result["test"]["macro_accuracy"] + rerun["test"]["macro_accuracy"]
    assert (float(row["mean"]), row["runs"]) == (pytest.approx(50 * both), "2")
    winner = report.row("accuracy", method="search", metric="macro_accuracy")
    assert float(winner["mean"]) == pytest.approx(100 * result["test"]["macro_accuracy"])
    assert not {"optimizer.lr", "method.label_weight", "search"} & row.keys()
    for name, best in result["search"]["best"].items():
        pick = report.row("gaps", validator="default", method=name, threshold="0")
        assert pick["selected_step"] == str(best["step"])
        assert pick["selected_run"] == str(folder / best["trial"])


def test_validators_are_scored_afterwards_as_they_would_have_been(project, logs, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    mine = project.path / "mine"
    (mine / "validator").mkdir(parents=True)
    (mine / "earliest.py").write_text(OWN)
    (mine / "validator" / "first.yaml").write_text("_target_: earliest.Earliest\n")
    run = project.train("method=mcc", "data.source=amazon", "~recorded.im", "validator=last")
    project.train("method=source_only", "data.source=amazon")
    asked = ["--validator=first", "--validator=im", "--validator=subset_oracle"]
    report = Report(project.path, *asked, "--config-dir", str(mine))

    def pick(validator):
        return report.row("gaps", validator=validator, scenario="global", threshold="0")

    assert pick("first")["selected_method"] == "source_only"
    assert float(pick("first")["selected"]) == pytest.approx(
        100 * run.history[0]["validator/oracle"]
    )
    assert pick("subset_oracle")["uses_target_labels"] == "True"
    source_only = report.row("accuracy", method="source_only", metric="accuracy")
    assert source_only["runs"] == "1"  # The run and mcc's baseline are one model.
    assert list(source_only)[-1] == "runs"
    recorded = project.train("method=mcc", "data.source=amazon", "out=recorded").history
    best = max(recorded, key=lambda row: row["validator/im"])
    assert float(pick("im")["selected_step"]) == best["step"]

    for name, remedy in (("dev", "outputs.features=true"), ("mixval", "runs the model")):
        assert main(["report", "logs", "--out", "refused", "--validator", name]) == 1
        assert remedy in project.capsys.readouterr().err
    assert not (project.path / "refused").exists()


def test_ems_is_fitted_on_other_target_domains_alone(project, logs):
    words = "method=mcc", "+validator@recorded.ems=ems", "validations=8"
    project.train(*words, "data.source=amazon", "data.target=webcam")
    project.train(*words, "data.source=dslr", "data.target=webcam")
    assert not Report(project.path).rows("gaps", validator="ems")
    project.train(*words, "data.source=amazon", "data.target=dslr")
    rows = Report(project.path).rows("gaps", validator="ems", scenario="global", threshold="0")
    assert len([row for row in rows if row["gap"]]) == 3
