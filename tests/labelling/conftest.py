from pathlib import Path

import pytest


@pytest.fixture
def best(own):
    """A finished search on unlabeled/, whose files are named <class>-<number>.png."""
    own.command = "search"
    own.train("method=mcc", "search.trials=2", "pretrain.steps=30", "out=best")
    own.command = "train"
    return Path("best")
