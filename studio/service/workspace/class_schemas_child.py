"""The process that imports channels' classes: `python -m ... PROJECT FILE REFERENCES ANSWER`."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from pathlib import Path

from studio.errors import StudioError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.record_classes import class_schemas, with_classes
from studio.secrets import dotenv
from studio.service.workspace.children import answer_parent


def _answer(file: Path, refs: str) -> Json:
    with suppress(StudioError):
        dotenv(file.parent)
    before = set(sys.modules)
    graph = Graph(state={name: Channel(schema_=ref) for name, ref in json.loads(refs).items()}, file=file)
    schemas = class_schemas(with_classes(graph, lenient=True))
    files = [
        getattr(module, "__file__", None) for name, module in [*sys.modules.items()] if name not in before
    ]
    return {"schemas": schemas, "files": [each for each in files if isinstance(each, str)]}


if __name__ == "__main__":
    answer_parent(_answer)
