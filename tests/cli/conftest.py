"""The command in this process, where that is enough, in a project folder of its own."""

import io
import os
import sys

import pytest

from studio.cli.main import execute
from tests.cli.commands import Outcome
from tests.cli.graphs import FILES


@pytest.fixture
def folder(tmp_path, monkeypatch):
    project = tmp_path.resolve() / "project"
    project.mkdir()
    for name, text in FILES.items():
        (project / name).write_text(text, encoding="utf-8")
    monkeypatch.chdir(project)
    for name in ("STUDIO_DB", "STUDIO_TEMPORAL", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return project


@pytest.fixture
def studio(folder, capfd):
    def command(*arguments, stdin=b""):
        descriptor, streams = os.dup(1), (sys.stdin, sys.stdout)
        sys.stdin = io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8")
        try:
            code = execute([str(argument) for argument in arguments])
        finally:  # --json takes stdout for the rest of the process's life
            os.dup2(descriptor, 1)
            os.close(descriptor)
            sys.stdin, sys.stdout = streams
        return Outcome(code, *capfd.readouterr())

    return command
