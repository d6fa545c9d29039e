"""Asking a child process a question whose answer takes running the user's Python."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from studio.errors import GraphError
from studio.graph.fields import Json
from studio.graph.python.projects import open_project
from studio.runtime.stdio import use_utf8


def ask_child(module: str, project: Path, file: Path, question: str, seconds: float = 120) -> Json:
    """Run a module that calls `answer_parent`. Raises `GraphError` if it gives no answer."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # The child answers in a file, since the user's code may print to its stdout.
        answer = Path(scratch, "answer.json")
        command = [sys.executable, "-P", "-m", module, str(project), str(file), question, str(answer)]
        try:
            child = subprocess.run(command, cwd=file.parent, stdin=subprocess.DEVNULL, timeout=seconds)
        except subprocess.TimeoutExpired:
            advice = 'Put what runs the graph under `if __name__ == "__main__":`.'
            raise GraphError(f"{file.name} did not finish within {seconds} seconds. {advice}") from None
        if not answer.is_file():
            raise GraphError(f"{file.name} ended its process, with the code {child.returncode}.")
        return json.loads(answer.read_text(encoding="utf-8"))


def answer_parent(answer_of: Callable[[Path, str], Json]) -> None:
    project, file, question, answer = sys.argv[1:]
    use_utf8()
    open_project(Path(project))
    Path(answer).write_text(json.dumps(answer_of(Path(file), question)), encoding="utf-8")
    sys.stdout.flush()
    os._exit(0)  # Threads that the file started must not keep the page waiting.
