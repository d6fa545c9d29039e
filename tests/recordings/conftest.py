import pytest

from tests.agents.conftest import no_real_keys, server  # noqa: F401
from tests.recordings.recording import Project


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    yield made
    made.database.close()
