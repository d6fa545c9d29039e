"""The JSON Schemas of the classes that a graph's channels name. A child process imports them."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from studio.errors import GraphError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.record_classes import named_classes, with_class_schemas
from studio.service.workspace.children import ask_child
from studio.text.files import Stamp, stamp


class ClassSchemas:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._known: dict[tuple[Path, str], tuple[dict[str, Json], dict[Path, Stamp]]] = {}
        self._asking = asyncio.Lock()

    async def described(self, graph: Graph) -> Graph:
        """The graph with a `json_schema` for each of its channels that names a class.

        This imports the user's files, so call it only when they have asked to run the graph. A class that
        cannot be imported is left without one, and the run says why.
        """
        if not (refs := {k: v for k, v in named_classes(graph).items() if not graph.state[k].json_schema}):
            return graph
        async with self._asking:
            schemas = await asyncio.to_thread(self._schemas, graph.folder, json.dumps(refs))
        return with_class_schemas(graph, schemas)

    def _schemas(self, folder: Path, refs: str) -> dict[str, Json]:
        schemas, seen = self._known.get((folder, refs), ({}, {}))
        if seen and all(stamp(file) == was for file, was in seen.items()):
            return schemas
        with suppress(GraphError):
            found = ask_child(f"{__name__}_child", self._project, folder / "graph", refs)
            schemas = dict(found["schemas"])
            if len(schemas) == len(json.loads(refs)):
                self._known[folder, refs] = schemas, {file: stamp(file) for file in map(Path, found["files"])}
            return schemas
        return {}
