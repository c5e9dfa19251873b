import csv
import shutil
from pathlib import Path

import pytest

from tests.helpers import files_under
from tests.own_data.folders import fill_in, read_rows, write_rows

SHEET = Path("to-label.csv")


def test_from_suggestions_to_a_better_search_and_a_second_round(own, best):
    assert own.shiftlab("suggest", best, "--count", 6, "--out", SHEET) == 0
    first = read_rows(SHEET)
    assert [(list(row), row["label"]) for row in first] == [(["path", "label"], "")] * 6
    assert "has no labels yet" in own.refusal(f"data.labels={SHEET}")

    fill_in(SHEET, count=4)
    own.command = "search"
    words = "method=mcc", "search.trials=1", "pretrain.steps=30", f"data.labels={SHEET}"
    result = own.train(*words, "out=better").result
    assert (result.labels_trained, result.selection.validator) == (4, "few_labels")
    assert "uses target labels" in own.output
    assert "Training the source-only model" not in own.output
    assert "data.labels" not in Path("better/best.yaml").read_text()

    assert own.shiftlab("suggest", "better", "--count", 24, "--out", "second.csv") == 0
    second = read_rows(Path("second.csv"))
    assert second[:6] == read_rows(SHEET)
    assert sorted(row["path"] for row in second) == sorted(map(str, own.path.glob("unlabeled/*")))
    assert own.shiftlab("suggest", "better", "--out", "second.csv") == 1
    assert "asked for already" in own.output


def test_another_round_keeps_every_cell_of_a_sheet_that_excel_saved(own, best):
    assert own.shiftlab("suggest", best, "--count", 2) == 0
    a, b = (Path(row["path"]) for row in read_rows(SHEET))
    edited = [["Round één"], ["Note", "Path", "Label"], ["blurry; ask Zoë", a, "one"], ["", b]]
    edited[3][1] = f"unlabeled\\{b.name}"
    with SHEET.open("w", newline="", encoding="cp1252") as file:
        csv.writer(file, delimiter=";").writerows(edited)

    assert own.shiftlab("suggest", best, "--count", 3, "--random") == 0
    with SHEET.open(newline="", encoding="utf-8-sig") as file:
        title, header, *rows = csv.reader(file)
    assert (title, header) == (["Round één"], ["Note", "Path", "Label", "use"])
    assert rows[:2] == [["blurry; ask Zoë", str(a), "one", ""], ["", str(b), "", ""]]
    assert [row[2:] for row in rows[2:]] == [["", "test"]] * 3
    assert len({row[1] for row in rows}) == 5


def test_labels_that_were_saved_elsewhere_join_the_first_sheet(own, best):
    assert own.shiftlab("suggest", best, "--count", 4) == 0
    fill_in(Path(shutil.copy(SHEET, "download.csv")))
    rows = [{**row, "group": f"part {n}"} for n, row in enumerate(read_rows(Path("download.csv")))]
    write_rows(Path("download.csv"), [rows[0], *(row.values() for row in rows)])
    own.train("data.labels=download.csv", "out=better")
    assert own.shiftlab("suggest", "better", "--count", 2) == 0
    assert read_rows(SHEET)[:4] == rows

    assert own.shiftlab("evaluate", "better", SHEET) == 0
    assert "learned the labels of 4 of these" in own.output
    assert "interval" not in own.output


def test_a_random_draw_includes_images_that_were_left_empty(own, best):
    assert own.shiftlab("suggest", best, "--count", 10) == 0
    fill_in(SHEET, count=4)
    assert own.shiftlab("suggest", best, "--count", 99, "--random") == 0
    assert [row["use"] for row in read_rows(SHEET)] == [""] * 4 + ["test"] * 26


def test_the_runs_own_table_is_no_sheet(own):
    rows = [(path, path.parent.name) for path in Path("labeled").glob("*/*")]
    write_rows(source := Path("source.csv"), [("path", "label"), *rows])
    own.train("data.source=source.csv", "out=run")
    before = source.read_bytes()
    assert own.shiftlab("suggest", "run", "--out", source) == 1
    assert source.read_bytes() == before


def test_a_single_run_suggests_also_after_its_target_has_changed(own):
    own.train("out=run")
    for image in sorted(Path("unlabeled").iterdir())[:25]:
        image.unlink()
    shutil.copy(min(Path("unlabeled").iterdir()), "unlabeled/twin.png")
    assert own.shiftlab("suggest", "run") == 0
    assert len(read_rows(SHEET)) == 5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("suggest nowhere", "nowhere does not exist"),
        ("suggest run --out labels.xlsx", "must name a .csv"),
        ("suggest run --out budget.csv", "no list of images to label"),
        ("suggest run --out ids.csv", "no list of images to label"),
        ("suggest run --out p.csv", "no list of images to label"),
        ("suggest run --out mine.csv", "suggest did not write it"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(own, words, cause):
    Path("run").mkdir()
    Path("run/model.safetensors").touch()
    write_rows(Path("budget.csv"), [("item", "cost"), ("camera", 300)])
    write_rows(Path("p.csv"), [("path", "label", "confidence"), ("tested/one/1.png", "one", 1)])
    write_rows(Path("ids.csv"), [("id", "label"), ("one-1", "one")])
    Path("mine.html").write_text("my page")
    before = files_under(own.path)
    assert own.shiftlab(*words.split()) == 1
    assert cause in own.output
    assert files_under(own.path) == before
