"""What a released version stored still opens. tests/released/ holds configs that each one saved."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from shiftlab.cli.main import main
from shiftlab.models.files import load_model
from tests.helpers import Run, same_tensors

SAVED = sorted((Path(__file__).parent / "released").glob("*/*"))


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_saved_config_trains_as_its_command_does_today(folder):
    assert main(["train", "--config-path", str(folder), "out=saved"]) == 0
    words = f"train method={folder.name} experiment=smoke logger=none trainer=cpu out=today"
    assert main(words.split()) == 0
    assert same_tensors(Run(Path("saved")).weights, Run(Path("today")).weights)


@pytest.mark.parametrize(("format", "more"), [(1, {}), (2, {"channels": 3})])
def test_a_model_file_of_an_earlier_format_loads(tmp_path, format, more):
    shapes = {
        **{"trunk.mean": (3, 1, 1), "trunk.std": (3, 1, 1)},
        **{"trunk.backbone.0.weight": (16, 3, 3, 3), "trunk.backbone.0.bias": (16,)},
        **{"trunk.backbone.3.weight": (32, 16, 3, 3), "trunk.backbone.3.bias": (32,)},
        **{"head.0.weight": (2, 512), "head.0.bias": (2,)},
    }
    architecture = {
        **{"trunk": "small", "classifier": "linear", "classes": ["a", "b"], "feature_layer": 0},
        **{"preprocessing": {"size": 16, "crop_fraction": None}, "second_head": None},
    }
    weights = {name: torch.rand(shape) for name, shape in shapes.items()}
    header = json.dumps({"format": format, "architecture": architecture | more})
    save_file(weights, tmp_path / "model", {"shiftlab": header})
    assert same_tensors(load_model(tmp_path / "model").state_dict(), weights)


def test_a_run_without_the_later_keys_still_teaches(project):
    run = project.train("method=erm", "out=teacher")
    later = "variant", "objective", "validation", "pruned_to"
    result = {key: value for key, value in run.result.items() if key not in later}
    (run.path / "result.json").write_text(json.dumps(result))
    assert project.train("method=at", "teacher.run=teacher").result["baseline"] == result["test"]
