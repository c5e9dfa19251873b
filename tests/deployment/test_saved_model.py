"""predict, evaluate, export and shiftlab.load."""

import json
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import f1_score, precision_recall_fscore_support

import shiftlab
from shiftlab.data.readers.walk import SORTED_AT_ONCE, images_under
from shiftlab.deployment import export
from shiftlab.errors import ShiftlabError
from shiftlab.hardware import best_device
from shiftlab.models.files import save_model, snapshot
from shiftlab.models.net import Architecture, build_net
from shiftlab.preprocessing import Preprocessing
from shiftlab.training.scoring import scores
from tests.forking import Forked
from tests.helpers import CLASSES, REPOSITORY, files_under
from tests.own_data.folders import read_rows, write_rows


def save(classes=CLASSES, preprocessing=None):
    """An untrained model whose labels differ from image to image."""
    torch.manual_seed(0)
    net = build_net(Architecture("small", "linear", classes, preprocessing or Preprocessing(16)))
    net.head[0].weight.data *= 100
    save_model(Path("m/model.safetensors"), net.architecture, snapshot(net))
    predictions = shiftlab.load("m").predict("unlabeled")
    net.head[0].bias.data -= (
        torch.tensor([[*p.probabilities.values()] for p in predictions]).log().mean(0)
    )
    save_model(Path("m/model.safetensors"), net.architecture, snapshot(net))


def test_the_model_file_alone_repeats_the_trainings_test_in_a_new_process(own):
    run = own.train("data.target=tested", "pretrain.steps=60")
    Path("new").mkdir()
    for row in read_rows(run.path / "images.csv"):
        if row["split"] == "test":
            Path("new", Path(row["path"]).parent.name).mkdir(exist_ok=True)
            shutil.copy(row["path"], Path("new", *Path(row["path"]).parts[-2:]))
    expected = run.result["test"]
    shutil.move(run.path / "model.safetensors", "moved.safetensors")
    for folder in ("labeled", "tested", "cache"):
        shutil.rmtree(folder)
    Forked(["evaluate", "moved.safetensors", "new", "--out", "scores.json"]).finish()
    scores = json.loads(Path("scores.json").read_text())
    assert {key: scores[key] for key in (*expected, "skipped")} == expected | {"skipped": 0}
    assert own.shiftlab("evaluate", run.path, "new") == 1
    assert "has no model.safetensors" in own.output


def test_class_figures_match_scikit_learns():
    labels, predictions = torch.randint(3, (2, 50), generator=torch.Generator().manual_seed(0))
    ours = scores(predictions, labels, [*CLASSES, "absent"])
    precision, recall, _, counts = precision_recall_fscore_support(labels, predictions)
    for key, theirs in (("precision", precision), ("recall", recall), ("n", counts)):
        assert [ours["classes"][name][key] for name in CLASSES] == pytest.approx(theirs)
    assert ours["macro_f1"] == pytest.approx(f1_score(labels, predictions, average="macro"))
    assert ours["classes"]["absent"] == {"n": 0, "predicted": 0, "precision": None, "recall": None}


def test_the_command_and_python_agree_on_paths_csvs_and_pil_images(own):
    save()
    assert own.shiftlab("predict", "m", "tested", "--probabilities", "--out", "p.csv") == 0
    rows, model = (
        read_rows(Path("p.csv")),
        shiftlab.load("m", device=best_device()),
    )  # as the command
    assert list(rows[0]) == ["path", "label", "confidence", "unknown", "p_nought", "p_one", "p_two"]
    paths = [row["path"] for row in rows]
    assert paths == sorted(map(str, Path("tested").glob("*/*")))
    for given in (paths, map(Image.open, paths), "p.csv"):
        for row, ours in zip(rows, model.train().predict(given), strict=True):
            assert ours.label == row["label"]
            assert ours.confidence == pytest.approx(float(row[f"p_{ours.label}"]), abs=1e-6)
    assert own.shiftlab("predict", "m", paths[0]) == 0
    assert own.printed.splitlines()[1].startswith(f"{own.path / paths[0]},{rows[0]['label']},")


def test_names_stay_text_in_a_spreadsheet_and_read_back(own):
    save(classes=("=1+1", "=SUM(A1)", "@x"))
    Path("unlabeled").rename("=cmd")
    assert own.shiftlab("predict", "m", "=cmd", "--probabilities", "--out", "p.csv") == 0
    rows = read_rows(Path("p.csv"))
    assert not [
        cell for row in rows for cell in (*row, *row.values()) if cell.startswith(("=", "@"))
    ]
    assert shiftlab.load("m").evaluate("p.csv")["accuracy"] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("predict m unlabeled --out p.csv --force", "zz.jpg"),
        ("predict m tested missing --out p.csv", "missing does not exist"),
        ("predict m empty --out new.csv", "no readable images"),
        ("predict m p.csv --out p.csv", "predict did not write it"),
        ("predict m tested --out tested/one/1.png", "predict did not write it"),
        ("predict m tested --device tpu9", "--device"),
        ("predict nowhere tested", "nowhere does not exist"),
        ("predict p.csv tested", "not a readable shiftlab model"),
        ("evaluate m unlabeled", "have no labels"),
        ("evaluate m p.csv", "does not know: uno"),
        ("export m --out m/model.safetensors", "export did not write it"),
        ("export m --out empty", "is a folder"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(own, words, cause):
    save()
    Path("empty").mkdir()
    Path("unlabeled/zz.jpg").touch()
    write_rows(Path("p.csv"), [("path", "label"), ("tested/one/1.png", "uno")])
    before = files_under(own.path)
    assert own.shiftlab(*words.split()) == 1
    assert cause in own.output
    assert files_under(own.path) == before


def test_skipping_is_counted(own):
    save()
    Path("unlabeled/zz.jpg").touch()
    Path("unlabeled/raw.CR2").touch()
    assert own.shiftlab("predict", "m", "unlabeled", "--out", "p.csv", "--skip-unreadable") == 0
    assert len(read_rows(Path("p.csv"))) == 30
    assert "that were skipped: 1" in own.output
    assert "1 .cr2" in own.output


def test_listing_a_larger_folder_takes_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("shiftlab.data.readers.walk.SORTED_AT_ONCE", chunk := SORTED_AT_ONCE // 64)
    peaks = []
    for count in (4 * chunk, 40 * chunk):
        for number in range(count):
            (tmp_path / f"{number}.png").touch()
        list(images_under(tmp_path))  # pathlib interns names, which may grow Python's own table.
        tracemalloc.start()
        assert sum(1 for _ in images_under(tmp_path)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_predictions_come_before_the_input_ends(own):
    save()
    endless = iter(lambda: Image.new("RGB", (8, 8)), None)
    assert next(shiftlab.load("m").stream(endless)).label in CLASSES


@pytest.mark.parametrize("crop_fraction", [None, 0.875])
def test_the_documented_onnx_recipe_gives_the_predictions_without_torch(own, crop_fraction):
    save(preprocessing=Preprocessing(16, crop_fraction))
    assert own.shiftlab("predict", "m", "unlabeled", "--out", "p.csv") == 0
    assert own.shiftlab("export", "m", "--format", "onnx", "--out", "model.onnx") == 0, own.output
    assert re.search(r"MB, with a latency of [\d.]+ ms", own.output)
    assert b"shiftlab/" not in Path("model.onnx").read_bytes()

    page = (REPOSITORY / "docs" / "own-data.md").read_text(encoding="utf-8")
    (recipe,) = (
        code for code in re.findall("```python\n(.*?)```", page, re.S) if "onnxruntime" in code
    )
    barred = "import sys; sys.modules.update(torch=None, shiftlab=None)\n"
    rows = read_rows(Path("p.csv"))
    command = [sys.executable, "-c", barred + recipe, *(row["path"] for row in rows)]
    labels = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[
        1::2
    ]
    assert labels == [row["label"] for row in rows]
    assert len(set(labels)) > 1


def test_a_torch_export_gives_the_probabilities(own):
    save()
    assert own.shiftlab("export", "m", "--out", "m.pt2") == 0, own.output
    assert b"shiftlab/" not in Path("m.pt2").read_bytes()
    extra = {"classes": ""}
    module = torch.export.load("m.pt2", extra_files=extra).module()
    image = Image.open("tested/one/1.png").resize((16, 16), Image.Resampling.BILINEAR)
    (ours,) = shiftlab.load("m").predict(image)
    theirs = module(torch.tensor(np.array([image]))).tolist()[0]
    assert dict(zip(json.loads(extra["classes"]), theirs, strict=True)) == pytest.approx(
        ours.probabilities, abs=1e-5
    )


def test_an_export_that_answers_otherwise_is_not_written(own, monkeypatch):
    def reversing(*arguments):
        run = export._write_torch(*arguments)
        return lambda images: run(images)[:, ::-1]

    save()
    monkeypatch.setitem(export.WRITERS, "torch", reversing)
    with pytest.raises(ShiftlabError, match="differ"):
        shiftlab.load("m").export("out/m.pt2", "torch")
    assert not files_under(Path("out"))
