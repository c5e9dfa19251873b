from pathlib import Path

import pytest

from benchmarks import label_shift
from benchmarks.each_task import read_rows
from benchmarks.label_shift import main
from benchmarks.own_tasks import Task, images_of

TINY = "model=small model.frozen=true steps=4 pretrain.steps=60 search.trials=1 trainer=cpu"


def test_halves_of_a_domain_share_no_image(project):
    source, target = images_of(Task("office31", "amazon", "amazon", "natural"), None)
    assert (len(source), len(target), len({*source, *target})) == (15, 15, 30)


@pytest.mark.cluster
def test_it_scores_both_models_on_the_whole_target_and_resumes(project, monkeypatch):
    words = ["work", "--only", "amazon-to-dslr-partial", "--image-size", "16", *TINY.split()]
    assert main(words) == 0
    printed, (row,) = project.capsys.readouterr().out, read_rows(Path("work/results.csv"))
    assert row["images"] == "20"
    assert float(row["source_only_accuracy"]) % 5 == pytest.approx(0)
    assert f"| all | 1 | {label_shift.gain(row):+.1f} |" in printed
    assert not any(path.is_dir() for path in Path("work", row["task"], "unlabeled").iterdir())

    monkeypatch.setattr(label_shift, "measure", None)
    assert main(words) == 0
    assert project.capsys.readouterr().out == printed
    with pytest.raises(SystemExit, match="Choose another folder"):
        main([*words, "seed=1"])
