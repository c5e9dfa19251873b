import math

import pytest

from shiftlab.reports import papers
from tests.reports.folders import Report, predicting, write_run

OFFICE = {"data": "office31", "source": ["amazon"], "target": "webcam"}


def write_pool(logs, **shared):
    """IM's favourite has lost the source. The source-only model scores 50."""
    dann = {"truth": [0.5, 0.6, 0.1], "im": [0, 2, 9], "source_accuracy": [1, 0.98, 0.5]}
    mcc = {"truth": [0.5, 0.8, 0.55], "im": [0, math.nan, 1], "source_accuracy": [1, 0.9, 1]}
    dann["logits"], mcc["logits"] = predicting("00", "01", "11"), predicting("00", "01", "01")
    dann["neighbours"], mcc["neighbours"] = [0, 2, 1], [0, 3, 1]
    write_run(logs / "dann", history=dann, **shared)
    write_run(logs / "mcc", history=mcc, method="mcc", **shared)


def test_gaps_with_and_without_the_threshold(logs):
    write_pool(logs, **OFFICE)
    report = Report(logs.parent)
    found = {
        (row["scenario"], row["method"], row["threshold"]): (row["selected"], row["gap"])
        for row in report.rows("gaps", validator="im")
    }
    assert found == {
        ("global", "all", "0"): ("10", "70"),
        ("global", "all", "0.98"): ("60", "20"),
        ("local", "dann", "0"): ("10", "50"),
        ("local", "dann", "0.98"): ("60", "0"),
        ("local", "mcc", "0"): ("55", "25"),
        ("local", "mcc", "0.98"): ("55", "25"),
    }
    summary = report.row("gaps-*", validator="im")
    assert (summary["local at 0.98"], summary["global at 0"]) == ("12.5", "70")
    assert float(summary["published global at 0.98"]) == pytest.approx(94.7 - 77.4)  # on this task
    assert report.row("gaps", validator="ensv", method="all", threshold="0")["selected"] == "60"
    assert len(report.rows("gaps", validator="default")) == 6
    assert {row["uses_target_labels"] for row in report.rows("gaps", validator="oracle")} == {
        "True"
    }

    leads = {row["lead"]: row["amazon → webcam"] for row in report.rows("leads-office*")}
    assert leads["over source_only †"] == "30"
    assert leads["over dann †"] == "20"
    assert leads["over source_only, published †"] == "16.4"  # The paper's Table 8 prints it.
    assert report.row("accuracy-*", method="mcc", validator="published †")["average"] == "91.5"
    assert report.row("local-0-98-*", validator="im, published")["dann"] == "9.3 ± 6.9"
    assert report.row("splits-*", measure="test accuracy")["oracle †"] == "60"
    assert report.text("index.html").count(papers.DIFFERENCES["reality_check"][:40]) == 1


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"fingerprint": {"data": "other"}}, {"model": "lenet"}, {"protocol": "standard"}],
)
def test_only_runs_with_the_same_start_share_a_pool(logs, change):
    write_run(logs / "a", history={"truth": [0.3, 0.4], "im": [0, 2]})
    write_run(logs / "b", history={"truth": [0.3, 0.9], "im": [0, 1]}, method="mcc", **change)
    rows = Report(logs.parent).rows("gaps", validator="im", scenario="global", threshold="0")
    assert sorted((row["best"], row["gap"]) for row in rows) == [("40", "0"), ("90", "0")]


def test_the_standard_protocol_is_judged_by_micro_accuracy_and_quotes_nothing(logs):
    write_pool(logs, protocol="standard", settings={"protocol.macro_accuracy": False}, **OFFICE)
    report = Report(logs.parent)
    assert report.row("gaps", validator="im", method="all", threshold="0")["best"] == "85"
    assert report.row("accuracy-*", method="mcc")["average"] == "50"
    assert "published" not in report.text("index.html").lower()


def test_a_validator_without_a_survivor_picks_nothing(logs):
    history = {"truth": [0.3, 0.6], "im": [0, 1], "source_accuracy": [1, 0.5]}
    write_run(logs / "a", history=history, settings={"source_only_may_win": False})
    report = Report(logs.parent)
    row = report.row("gaps", validator="im", scenario="local", threshold="0.98")
    assert (row["selected"], row["best"], row["gap"]) == ("", "60", "")
    assert report.row("local-0-98-*", validator="im")["dann"] == "no pick"


def test_correlations_within_tasks_can_be_perfect_and_across_them_poor(logs):
    write_run(logs / "a", history={"truth": [0.2, 0.3, 0.4], "im": [1, 2, 3]})
    write_run(logs / "b", history={"truth": [0.5, 0.55, 0.6], "im": [4, 5, 6]}, target="photo")
    row = Report(logs.parent).row("correlation-*", validator="im")
    found = [float(row[f"{kind} at 0"]) for kind in ("weighted", "within tasks", "across tasks")]
    # Relative to source-only, the accuracies rank 1.5, 5, 6, 1.5, 3, 4.
    assert found == pytest.approx([1, 1, 1 / math.sqrt(17.5 * 17)])


def test_scores_under_different_settings_do_not_compete(logs):
    write_run(logs / "a", history={"im": [0, 1]})
    write_run(logs / "b", history={"im": [0, 9]}, method="mcc", settings={"validator.scale": 9})
    report = Report(logs.parent)
    assert not report.rows("gaps", validator="im")
    assert "different settings" in report.text("index.html")


def test_settings_tuned_on_labels_mark_every_pick_in_their_pool_and_no_other(logs):
    chosen = {"validator": "im", "uses_target_labels": True, "step": 2}
    tuned = {"settings": {"tuned_on_target_labels": True}, "selection": chosen}
    write_run(logs / "a", history={"im": [0, 1]}, **tuned)
    write_run(logs / "b", history={"im": [0, 1]}, target="photo")
    marks = {
        (row["target"], row["uses_target_labels"])
        for name in ("im", "source_accuracy")
        for row in Report(logs.parent).rows("gaps", validator=name)
    }
    assert marks == {("uci", "True"), ("photo", "False")}


def test_consensus_is_not_reported_without_one_of_its_judges(logs):
    write_pool(logs)
    history = {"im": [0, 1], "mixval": [0, 1], "logits": predicting("00", "01")}
    write_run(logs / "other", history=history, target="photo")
    report = Report(logs.parent)
    assert {row["target"] for row in report.rows("gaps", validator="consensus")} == {"photo"}
    assert "builds on mixval" in report.text("index.html")
