import os

import pytest

from studio import Store
from tests.servers import Absent, PostgresServer, TemporalServer


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "runs.db") as opened:
        yield opened


def _running(server):
    try:
        found = server()
    except Absent as why:
        (pytest.fail if os.environ.get("STUDIO_TEST_SERVERS") == "required" else pytest.skip)(str(why))
    with found:
        yield found


@pytest.fixture(scope="session")
def postgres():
    yield from _running(PostgresServer)


@pytest.fixture(scope="session")
def temporal():
    yield from _running(TemporalServer)


@pytest.fixture(params=["sqlite", "postgresql"])
def target(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "runs.db")
    return request.getfixturevalue("postgres").new_database()
