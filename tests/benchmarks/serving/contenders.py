"""The servers that the benchmark compares. Each runs on a fresh copy of its project."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import psutil

from tests.benchmarks.serving.model import variables_for
from tests.benchmarks.serving.wire import post
from tests.live_server import Server, until

HERE = Path(__file__).parent
PEER = HERE.parents[2] / ".venv" / "peer" / ("Scripts/langgraph.exe" if os.name == "nt" else "bin/langgraph")
MOST_AT_ONCE = 400

_OFFLINE = {
    "LANGGRAPH_NO_VERSION_CHECK": "1",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}


@dataclass
class Contender:
    run: Callable[[str, dict], Awaitable[dict]]  # runs a graph on a new thread, and gives its last state
    folder: Path
    pid: int


@contextmanager
def copy_of(project):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        yield shutil.copytree(HERE / project, Path(scratch, project))


@contextmanager
def studio(command, model, imports=None):
    """`studio serve` or `studio edit`, with a `steps.py` that also `imports` a module."""

    async def run(graph, state):
        request = {"graph": f"{graph}.graph.yaml", "input": state}
        thread = await post(server.port, "/api/threads", server.headers, request)
        if thread["status"] != "completed":
            raise RuntimeError(f"The thread is {thread['status']}: {thread.get('error')}")
        return thread["state"]

    arguments = ["--concurrency", str(MOST_AT_ONCE)] if command == "serve" else []
    with copy_of("ours") as folder:
        if imports:
            steps = folder / "steps.py"
            steps.write_text(f"import {imports}\n\n\n{steps.read_text()}")
        with Server(folder, *arguments, env=variables_for(model), unattended=command == "serve") as server:
            yield Contender(run, folder, server.process.pid)


@contextmanager
def langgraph_dev(model):
    """Without its reloader, which would add a process to its memory."""

    async def run(graph, state):
        request = {"assistant_id": graph, "input": state, "if_not_exists": "create"}
        return await post(port, f"/threads/{uuid4()}/runs/wait", {}, request)

    def is_listening():
        assert process.poll() is None, Path(log.name).read_text(errors="replace")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    if not PEER.exists():
        sys.exit(f"{PEER} is missing. Run `make bench ONLY=server`, which installs it, or give --no-peer.")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--no-browser --no-reload --port {port} --n-jobs-per-worker {MOST_AT_ONCE}".split()
    environment = {**os.environ, **variables_for(model), **_OFFLINE, "PYTHONPATH": ""}
    with copy_of("peer") as folder, (folder.parent / "server.log").open("wb") as log:
        process = psutil.Popen(
            [PEER, "dev", *options], cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT
        )
        try:
            until(is_listening, "langgraph dev to start", 180)
            yield Contender(run, folder, process.pid)
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    each.kill()
            process.wait()
