"""One real server for all tests of the API, on a project whose graphs they share."""

import shutil
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from tests.live_server import PATIENCE, Server


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).with_name("project"), tmp_path_factory.mktemp("api") / "project")
    with Server(folder) as server:
        yield server


@pytest.fixture
def api(server):
    """A client with the token. The server must log no traceback meanwhile."""
    with httpx.Client(
        base_url=f"{server.url}/api", headers=server.headers, trust_env=False, timeout=PATIENCE
    ) as client:
        yield client
    assert "Traceback" not in server.log, server.log


@pytest.fixture
def start(api):
    """Starts a run under an id with a slash in it. Gives the thread's address, and the response's body."""

    def start(graph, input=None, **more):
        body = {
            "graph": f"flows/{graph}.graph.yaml",
            "input": input,
            "thread_id": f"tests/{uuid4().hex}",
            **more,
        }
        response = api.post("/threads", json=body)
        assert response.is_success, response.text
        return response.headers["location"].removeprefix("/api"), response.json()

    return start
