import pytest

from tests.reports.folders import PACS, Report, scores, write_run, write_student

ACCURACIES = {
    "erm": (0.5, 0.6, 0.9, 0.3),
    "kd": (0.6, 0.7, 0.9, 0.4),
    "at": (0.61, 0.72, 0.93, 0.44),
    "sp": (0.64, 0.73, 0.92, 0.41),
}


def test_the_distillation_papers_tables(logs):
    for method, accuracies in ACCURACIES.items():
        for target, accuracy in zip(PACS, accuracies, strict=True):
            write_student(logs, method, target, accuracy)
    write_student(logs, "dkd", "photo", 0.99)
    report = Report(logs.parent)

    ours = report.row("datasets-*", method="at", validator="source_accuracy")
    assert (ours["pacs"], ours["over erm"], ours["over kd"]) == ("67.5", "10", "2.5")
    assert report.row("datasets-*", method="at", validator="published")["pacs"] == "80.72"
    assert report.row("accuracy-*", method="kd", validator="published")["sketch"] == "69.4 ± 2.1"
    assert [row["sketch"] for row in report.rows("students-*")] == ["10", "9.7"]
    assert report.row("worst-group-*", method="at")["gain"] == "14"
    assert report.row("worst-group-*", method="dkd")["gain"] == ""  # Its worst domain is unknown.
    assert report.row("spearman-accuracy-*", method="at")["sp"] == "1"
    assert float(report.row("spearman-gain-*", method="at")["sp"]) == pytest.approx(-1)


def test_with_an_attribute_the_worst_group_is_compared_with_plain_erm(logs):
    def write(name, worst, **more):
        write_run(logs / name, like="kd", test=scores(0.8, worst_group_accuracy=worst), **more)

    write("dro", 0.6, method="erm", settings={"objective.name": "group_dro"})
    write("erm", 0.1, method="erm")
    write("other student", 0.4, method="erm", model="lenet")
    write("kd", 0.3)
    rows = Report(logs.parent).rows("worst-group-*")
    assert {row["worst group"]: row["gain"] for row in rows} == {
        **{"60": "50", "30": "20"},
        **{"10": "0", "40": "0"},
    }


def test_teachers_are_told_apart_by_what_they_are_and_their_marks_are_kept(logs):
    for seed, (name, steps) in enumerate([("one", 4), ("same", 4), ("longer", 8)]):
        teacher = write_run(logs.parent / name, like="kd", settings={"steps": steps, "seed": seed})
        settings = {"teacher": {"run": teacher.name}}
        write_run(logs / name, 0.5 + seed / 10, like="kd", seed=seed, settings=settings)
    selection = {"validator": "source_accuracy", "uses_target_labels": True, "step": 2}
    write_run(logs / "leak", 0.9, like="kd", settings={"teacher.name": "big"}, selection=selection)
    report = Report(logs.parent)
    rows = report.rows("accuracy", metric="accuracy")
    assert sorted((row["mean"], row["teacher"], row["uses_target_labels"]) for row in rows) == [
        ("55", "small (a run)", "False"),
        ("70", "small (a run)", "False"),
        ("90", "big", "True"),
    ]
    assert report.row("accuracy-*", validator="source_accuracy †")["average"] == "90"
