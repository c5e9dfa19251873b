import pytest
from hydra._internal.hydra import Hydra


@pytest.fixture(autouse=True)
def composed_once(monkeypatch):
    """Hydra composes the whole config just to read hydra.mode, which is a quarter of a tiny run."""
    monkeypatch.setattr(Hydra, "get_mode", lambda *_, **__: None)
