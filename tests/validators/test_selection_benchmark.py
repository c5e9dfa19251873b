import json

import numpy as np
import pytest
import torch

from benchmarks import selection
from shiftlab.validators.graph import nearest_rows
from tests.validators.test_coherence import CLASSES, clusters, evened_out, with_errors


def write_pool(path, sizes, qualities, source_hits=(7, 7, 7), **more):
    """Source-only, an even spread and the truth. The selector cannot see `qualities`."""
    truth, features = clusters(sizes)
    labels = torch.stack([with_errors(truth, 0), evened_out(truth, features), truth])
    arrays = {
        "probs": (torch.eye(CLASSES)[labels] * 220 + 5).byte(),
        "nearest": nearest_rows(features, 10).short(),
        "source_labels": np.arange(7),
        "source_predictions": [np.arange(7).clip(max=hits - 1) for hits in source_hits],
        "true_accuracy": np.array(qualities) / 100 + 0.01,
        "true_macro_accuracy": np.array(qualities) / 100 - 0.01,
    }
    np.savez(path, **arrays, **more)


def test_the_last_line_gives_the_gaps_and_the_worst_harm(tmp_path, capsys):
    write_pool(tmp_path / "a-natural.npz", [150, 40, 40], [50, 70, 60])
    write_pool(
        tmp_path / "b-long_tail.npz", [150, 40, 40], [50, 20, 46], views=np.zeros((3, 2, 230))
    )
    write_pool(tmp_path / "c-partial.npz", [100, 100], [80, 20, 95], source_hits=(7, 7, 3))
    selection.main([str(tmp_path)])
    found = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert found == pytest.approx({"ordinary": 7, "skewed": 15, "worst_harm": 4})


def test_a_folder_without_pools_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        selection.main([str(tmp_path)])
    assert "no .npz file" in capsys.readouterr().err
