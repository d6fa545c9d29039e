"""Routes that read the project's graphs. None runs a graph's code."""

from __future__ import annotations

import asyncio
from typing import Annotated

from fastapi import Query, Response

from studio.errors import Conflict
from studio.graph.checks.validation import validate
from studio.graph.files.graph_file import graph_to_data
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph
from studio.service.studio import Studio
from studio.service.workspace.webhook_problems import webhook_problems
from studio.web.api import diagrams, shapes
from studio.web.api.access import open_to
from studio.web.api.wire import GraphPath, JsonResponse, Limit, Offset, TheCaller, TheStudio, new_router

router = new_router("Graphs")


@router.get("/graphs", response_model=shapes.Page[shapes.GraphSummary])
@open_to("list graphs")
def list_graphs(studio: TheStudio, caller: TheCaller, limit: Limit = 100, offset: Offset = 0) -> Response:
    """Graph files by path, broken ones too, and then the graphs that are built in Python."""
    items = [shapes.GraphSummary.of(entry) for entry in studio.project.graphs()]
    items += [
        {"path": path, "name": path, "description": None, "error": None}
        for path in studio.python_graphs.find()
    ]
    items = [item for item in items if caller.may("list graphs", item["path"])]
    return JsonResponse({"items": items[offset : offset + limit], "total": len(items)})


@router.get("/graphs/{path:path}/diagram", response_class=Response, responses=diagrams.RESPONSES)
@open_to("view")
async def draw_graph(studio: TheStudio, path: GraphPath, look: Annotated[diagrams.Look, Query()]) -> Response:
    await studio.flush()
    return await asyncio.to_thread(lambda: look.draw(_graph(studio, path)))


@router.get("/graphs/{path:path}", response_model=shapes.Graph)
@open_to("view")
async def read_graph(studio: TheStudio, path: GraphPath) -> Response:
    """Its definition, and what the checks find."""

    def read() -> Response:
        graph = _graph(studio, path)
        found = studio.python_graphs.built[path].problems if is_python_graph(path) else validate(graph)
        problems = [shapes.Problem.of(problem) for problem in found + webhook_problems(studio.project, graph)]
        return JsonResponse(
            {"path": path, "definition": graph_to_data(graph, lenient=True), "problems": problems}
        )

    await studio.flush()
    return await asyncio.to_thread(read)


def _graph(studio: Studio, path: str) -> Graph:
    if not is_python_graph(path):
        return studio.project.read_graph(path)
    studio.python_graphs.file_of(path)
    if (built := studio.python_graphs.built.get(path)) is None or built.is_stale():
        raise Conflict(
            f"Reading {path} would run its file. Start a run of it first, or open it in the editor."
        )
    return built.graph
