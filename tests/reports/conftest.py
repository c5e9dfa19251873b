import pytest

from shiftlab.reports import figures
from shiftlab.reports.document import Figure


@pytest.fixture
def logs(tmp_path, monkeypatch):
    """For tests of numbers, which need not wait for plots to be rendered."""
    monkeypatch.setattr(figures, "_finished", lambda name, title, _: Figure(name, title, b""))
    return tmp_path / "logs"
