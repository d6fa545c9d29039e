"""The process in which a user's Python file is run to get its graph: `python -m ... FILE NAME ANSWER`."""

from __future__ import annotations

import json
import os
import sys
import traceback
from dataclasses import asdict
from pathlib import Path

from studio.agents.secrets import dotenv, redact
from studio.errors import GraphError, StudioError, did_you_mean
from studio.graph.checks import validate
from studio.graph.data import Writer
from studio.graph.fields import Json
from studio.graph.importer import import_file
from studio.graph.model import Graph


def _graph_in(file: Path, name: str) -> Graph:
    names = vars(import_file(file, file.parent))
    if name not in names:
        raise GraphError(f'{file.name} defines no "{name}".{did_you_mean(name, names)}')
    if not isinstance(graph := getattr(names[name], "model", None), Graph):
        raise GraphError(f'"{name}" in {file.name} is a {type(names[name]).__name__}, not a StateGraph.')
    return graph


def _answer(file: Path, name: str) -> Json:
    try:
        dotenv(file.parent)  # So that its secrets are known, and can be hidden.
        graph = _graph_in(file, name)
        return {
            "graph": Writer(graph.folder, file.parent, lenient=True).graph(graph),
            "problems": [asdict(problem) for problem in validate(graph)],
        }
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(file.parent)]
        cause = (
            str(error) if isinstance(error, StudioError) else "".join(traceback.format_exception_only(error))
        )
        return {"error": redact("".join(traceback.format_list(own)) + cause)}


if __name__ == "__main__":
    file, name, answer = sys.argv[1:]
    Path(answer).write_text(json.dumps(_answer(Path(file), name)), encoding="utf-8")
    sys.stdout.flush()
    os._exit(0)  # Threads that the file started must not keep the page waiting.
