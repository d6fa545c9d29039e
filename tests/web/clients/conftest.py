"""One real `studio serve` for the tests of its clients, with a provider that follows their script."""

import shutil
from pathlib import Path

import httpx
import pytest

from tests.agents.loopback import Loopback
from tests.live_server import PATIENCE, Server

_CHAT = """
format: 1
state:
  messages: {type: messages, default: []}
agents:
  helper: {model: "ollama:llama3.2", base_url: "%s"}
nodes:
  answer: {kind: llm, agent: helper, messages: messages}
edges:
  - {from: START, to: answer}
"""


def project(parent):
    return shutil.copytree(Path(__file__).with_name("project"), parent / "project")


@pytest.fixture(scope="package")
def provider():
    with Loopback() as provider:
        yield provider


@pytest.fixture(scope="package")
def serving(tmp_path_factory, provider):
    folder = project(tmp_path_factory.mktemp("clients"))
    (folder / "chat.graph.yaml").write_text(_CHAT % provider.url, encoding="utf-8")
    with Server(folder, unattended=True) as server:
        yield server


@pytest.fixture
def server(serving):
    yield serving
    assert "Traceback" not in serving.log, serving.log


@pytest.fixture
def api(server):
    with httpx.Client(base_url=server.url, headers=server.headers, trust_env=False, timeout=PATIENCE) as api:
        yield api
