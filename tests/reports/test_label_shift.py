from tests.reports.folders import Report, write_run, write_student

TASK = {"data": "office31", "source": ["amazon"], "target": "webcam"}


def shifted(shift):
    return {"label_shift": shift, "fingerprint": {"data": str(shift)}}


def test_each_label_shift_has_its_own_tables_and_quotes_no_paper(logs):
    for shift, accuracy in ((None, 0.5), ("partial", 0.6), ("dominant", 0.7)):
        settings = {"data.label_shift": shift}
        write_run(logs / str(shift), accuracy, settings=settings, **TASK, **shifted(shift))
    report = Report(logs.parent)

    rows = report.rows("accuracy", data="office31", method="dann", metric="accuracy")
    assert {row["data.label_shift"]: (row["mean"], row["runs"]) for row in rows} == {
        "": ("50", "1"),
        "partial": ("60", "1"),
        "dominant": ("70", "1"),
    }
    assert list(rows[0])[-2:] == ["runs", "data.label_shift"]
    assert "published" in report.text("accuracy-office31-reality_check.md")
    tables = [path.read_text() for path in report.path.glob("*office31-partial-*.md")]
    assert len(tables) > 2
    assert not any("published" in table for table in tables)
    assert {row["setting"] for row in report.rows("gaps")} == {
        *("", "data.label_shift=partial", "data.label_shift=dominant")
    }
    assert report.row("macro-office31-partial-*", method="dann") == {
        **{"method": "dann", "validator": "im"},
        **{"amazon → webcam accuracy": "60", "amazon → webcam macro": "59"},
        **{"average accuracy": "60", "average macro": "59"},
    }


def test_a_shifted_student_is_not_averaged_with_a_plain_one(logs):
    write_student(logs / "plain", "kd", "sketch", 0.5)
    write_student(logs / "tail", "kd", "sketch", 0.7, **shifted("long_tail"))
    report = Report(logs.parent)
    names = [path.stem for path in report.path.glob("datasets-*.csv")]
    assert sorted(report.row(name, method="kd")["average"] for name in names) == ["50", "70"]
