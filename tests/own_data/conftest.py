import pytest

from tests.own_data.folders import Own


@pytest.fixture
def own(project):
    """labeled/ and tested/ hold class folders, and unlabeled/ is flat."""
    return Own(project)
