"""`shiftlab data list` and `check`."""

import shutil
import subprocess
import sys

import pytest

from shiftlab.cli.main import main
from tests.data.test_celeba import write_celeba
from tests.helpers import write_mnistm


def data(project, words):
    code = main(["data", *words.split()])
    return code, " ".join("".join(project.capsys.readouterr()).split())


def test_list_shows_counts_and_what_is_absent(project):
    code, output = data(project, "list office31 pacs")
    assert code == 0
    assert f"amazon 30 of 2,817 images, 3 classes, seeded split {project.office}" in output
    assert "pacs Not found. To fetch it, run: shiftlab data download pacs" in output


def test_root_wins_over_the_environment_wherever_it_is_typed(project):
    project.office.rename(project.path / "moved")
    assert "30 of" not in data(project, "list office31")[1]
    assert "30 of 498" in data(project, "list pacs --root moved office31")[1]


def test_check_accepts_a_smaller_copy_and_says_what_differs(project):
    shutil.rmtree(project.office / "dslr" / "images" / "one")
    code, output = data(project, "check")
    assert code == 0
    assert "dslr has 20 images here; the published dataset has 498" in output
    assert "dslr lacks classes that other domains have: one" in output


def test_check_names_unreadable_images(project):
    broken = [project.office / name / "images" / "one" / "3.png" for name in ("amazon", "webcam")]
    broken[0].write_bytes(b"")
    broken[1].write_bytes(broken[1].read_bytes()[:80])
    code, output = data(project, "check office31")
    assert code == 1
    assert all(str(path) in output for path in broken)
    assert "dslr 30 images, all readable" in output


def test_check_fails_on_a_missing_domain_or_a_named_dataset_that_is_absent(project):
    assert data(project, "check pacs")[0] == 1
    shutil.rmtree(project.office / "dslr")
    code, output = data(project, "check office31")
    assert code == 1
    assert "Cannot find the domain dslr" in output


def test_the_datasets_with_a_spurious_attribute_are_listed_and_checked(project):
    write_mnistm(project.path / "data")
    celeba = write_celeba(project.path / "data")
    code, output = data(project, "list cmnist celeba_blond")
    assert code == 0
    assert "minus90 10 of 10,000 images, 2 classes" in output
    assert f"test 20 of 1,448 images, 2 classes, seeded split {celeba}" in output
    assert data(project, "check cmnist celeba_blond")[0] == 0
    (celeba / "img_align_celeba" / "000002.jpg").write_bytes(b"")
    code, output = data(project, "check celeba_blond")
    assert code == 1
    assert "train1 20 images, 1 unreadable" in output


def test_mnist_alone_is_a_whole_cmnist_and_not_a_damaged_mnistm(project):
    write_mnistm(project.path / "data")
    (project.path / "data" / "mnist_m" / "mnist_m_test_labels.txt").write_text("damaged")
    assert data(project, "check")[0] == 1
    shutil.rmtree(project.path / "data" / "mnist_m")
    code, output = data(project, "check")
    assert code == 0
    assert "plus90 25 images, all readable" in output
    assert "mnistm Not found" in output
    assert data(project, "check cmnist mnistm")[0] == 1


def test_training_without_the_dataset_says_how_to_download_it(project):
    assert "shiftlab data download officehome" in project.refusal("data=officehome")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--help", "download"),
        ("download --help", "--root"),
        ("chek", "Did you mean check"),
        ("list ofice31", "Did you mean office31"),
        ("download resnet5", "Did you mean resnet50"),
        ("download", "Name what to download"),
        ("download digits lenet", "lenet has no pretrained weights"),
        ("list cmnist celeba_blond --root .", "download celeba_blond"),
        ("list domainnet --root .", "Not found"),
    ],
)
def test_answers_come_without_importing_torch(words, expected):
    script = "import sys; sys.modules['torch'] = None; from shiftlab.cli.main import main; main()"
    command = [sys.executable, "-c", script, "data", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert expected in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
