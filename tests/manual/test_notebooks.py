import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import REPOSITORY

NOTEBOOKS = sorted(REPOSITORY.glob("notebooks/*.ipynb"))


def test_there_are_three_and_they_hold_no_outputs():
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells]
    assert len(NOTEBOOKS) == 3
    assert not any(cell.get("outputs") for cell in cells)


@pytest.mark.manual
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_and_draws_a_picture(path):
    notebook = NotebookClient(nbformat.read(path, 4), timeout=900).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not any("Error" in output.get("text", "") for output in outputs)
