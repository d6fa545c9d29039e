"""The process that runs a user's Python file to get its graph: `python -m ... PROJECT FILE NAME ANSWER`."""

from __future__ import annotations

import traceback
from dataclasses import asdict
from pathlib import Path

from studio.errors import StudioError
from studio.graph.channels import ClassChannel
from studio.graph.checks.validation import validate
from studio.graph.fields import Json
from studio.graph.files.to_data import Writer
from studio.graph.record_classes import class_schemas, with_classes
from studio.runtime.printing import keeping_prints
from studio.sdk.built import graph_of
from studio.secrets import dotenv, redact
from studio.service.workspace.children import answer_parent


def _answer(file: Path, name: str) -> Json:
    try:
        dotenv(file.parent)  # So that its secrets are known, and can be hidden.
        with keeping_prints():
            graph = graph_of(f"{file}:{name}")
            schemas = class_schemas(with_classes(graph, lenient=True))
        data = Writer(graph.folder, file.parent, lenient=True).graph(graph)
        fields = {name: it for name, it in graph.state.items() if isinstance(it, ClassChannel)}
        for key, channel in fields.items():
            if channel.factory is not None:  # the worker calls it for each thread
                data["state"][key].pop("default", None)
        return {
            "graph": data,
            "aliases": {key: channel.aliases for key, channel in fields.items() if channel.aliases},
            "schemas": schemas,
            "problems": [asdict(problem) for problem in validate(graph)],
        }
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(file.parent)]
        cause = (
            str(error) if isinstance(error, StudioError) else "".join(traceback.format_exception_only(error))
        )
        return {"error": redact("".join(traceback.format_list(own)) + cause)}


if __name__ == "__main__":
    answer_parent(_answer)
