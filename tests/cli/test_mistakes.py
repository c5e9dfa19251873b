"""Each ends before any training, with one message, and leaves no folder behind."""

import subprocess
import sys

import pytest

from shiftlab.cli.config import options
from shiftlab.cli.main import main
from tests.helpers import digit_image, files_under


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("method=dan", "Unknown method 'dan'. Did you mean dann"),
        ("method=_uda", "Unknown method '_uda'"),
        ("-m method=dann,mccc", "Did you mean mcc"),
        ("data=ofice31", "Did you mean office31"),
        ("model=resnet5", "Did you mean resnet50"),
        ("protocol=realitycheck", "Did you mean reality_check"),
        ("data.target=webcm", "Unknown office31 domain 'webcm'. Did you mean webcam"),
        ("data.source=webcam", "other than the target"),
        ("data.root=nowhere", "nowhere/office31/amazon"),
        ("data=mnistm", "Cannot find MNIST"),
        ("model.name=resnet18x", "Did you mean resnet18"),
        ("model.name=resnet18.tv_1k", "resnet18.tv_in1k"),
        ("model.pretrained=true", "small has no pretrained weights"),
        ("model=lenet data.image_size=8", "lenet cannot read images of 8 px"),
        ("model.feature_layer=3", "must be 0, 6 or 8"),
        ("model.frozen=true model.feature_layer=0", "must be 6 or 8"),
        ("model.frozen=true augment=crop_flip", "only augment=identity"),
        ("method=mcd model.feature_layer=8", "MCD needs layers after the features"),
        ("method=mcd model.frozen=true model.classifier=linear", "Cannot optimize mcd"),
        ("method=dann teacher=resnet50", "Only distillation has a teacher"),
        ("stepz=3", "Unknown setting 'stepz'. Did you mean steps"),
        ("method=mcc method.temprature=1", "Did you mean method.temperature"),
        ("method=mcc +method.temprature=1", "Did you mean method.temperature"),
        ("method=mcc method.mcc_weight=high", "method.mcc_weight must be a number"),
        ("steps=0", "steps must be a whole number from 1 up"),
        ("pretrain.optimizer.lr=fast", "pretrain.optimizer.lr must be a number"),
        ("seed=0,1", "Add -m to sweep"),
        ("dann", "Write key=value"),
        ("trainer.devices=2", "one device"),
        ("logger=wandb logger.project=a/b", "W&B refuses"),
    ],
)
def test_a_bad_setting(project, words, expected):
    assert expected in project.refusal(*words.split())
    assert "Training" not in project.output
    assert not project.runs()


@pytest.mark.parametrize(
    "words", ["--help", "train --help", "train method=dan", "train data.target=ucy"]
)
def test_help_and_typos_are_answered_without_importing_torch(words):
    script = (
        "import atexit, sys; from shiftlab.cli.main import main;"
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *words.split()], capture_output=True, text=True
    )
    assert done.stdout.endswith("False\n")
    assert "usage: shiftlab" in done.stdout or "Did you mean" in done.stderr


def test_a_protocol_of_the_other_family(capsys):
    assert main(["train", "method=kd", "protocol=reality_check"]) == 1
    assert main(["train", "method=dann", "protocol=leave_one_domain_out"]) == 1
    assert capsys.readouterr().err.count("Leave the protocol out") == 2


def test_an_unknown_command(capsys):
    assert main(["trian"]) == 1
    assert "Did you mean train" in capsys.readouterr().err


def test_unreadable_images_are_all_named_and_skipping_them_is_opt_in_and_counted(project):
    folder = project.office / "webcam" / "images" / "one"
    digit_image(1, 0, size=(200, 200)).save(folder / "cut.jpg")
    (folder / "cut.jpg").write_bytes((folder / "cut.jpg").read_bytes()[:1500])
    (folder / "empty.png").touch()

    message = project.refusal("method=dann")
    assert "cut.jpg" in message
    assert "empty.png" in message
    assert "Training" not in project.output
    assert not project.runs()

    webcam = project.train("method=dann", "data.skip_unreadable=true").result["domains"]["webcam"]
    assert webcam == {"images": 30, "skipped": 2, "target_train": 24, "test": 6}
    assert "has 32 images here; the published dataset has 795" in project.output


@pytest.mark.parametrize("force", ["force=false", "force=true"])
def test_a_folder_of_another_run_is_never_overwritten(project, force):
    run = project.train("method=dann", "out=run")
    before = files_under(run.path)
    assert "differs in seed." in project.refusal("method=dann", "out=run", "seed=1", force)
    digit_image(5, 0).save(project.office / "webcam" / "images" / "one" / "0.png")
    assert "differs in its data." in project.refusal("method=dann", "out=run", force)
    assert files_under(run.path) == before


def test_a_folder_of_the_users_is_never_written_to(project):
    before = files_under(project.office)
    assert "not a run folder" in project.refusal("out=data/office31", "force=true")
    (project.path / "other").mkdir()
    (project.path / "other" / "result.json").write_text("[1]")
    assert "not the result of a shiftlab run" in project.refusal("out=other")
    assert files_under(project.office) == before
    assert (project.path / "other" / "result.json").read_text() == "[1]"


def test_a_damaged_checkpoint_is_named_and_kept(project):
    run = project.train("method=erm")
    (run.path / "model.safetensors").unlink()
    (run.path / "last.ckpt").write_bytes(b"damaged")
    assert "Cannot resume from" in project.refusal("method=erm")
    assert (run.path / "last.ckpt").read_bytes() == b"damaged"


def test_ones_own_file_is_not_silently_hidden_by_a_built_in_one(project):
    (project.path / "own" / "method").mkdir(parents=True)
    (project.path / "own" / "method" / "dann.yaml").touch()
    assert "Rename it" in project.refusal("--config-dir", "own")


def test_every_model_can_be_a_teacher():
    assert options("teacher") == options("model")
