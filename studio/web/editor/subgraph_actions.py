"""The inspector's buttons that make a subgraph: of the selected nodes, or for a subgraph node."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Callable

from studio.graph.edits import free_name
from studio.graph.edits.extraction import Extraction
from studio.service.workspace.subgraphs import create_subgraph, extract_subgraph
from studio.web.editor.context import EditorContext, PartRef
from studio.web.kit import ask_name
from studio.web.kit.buttons import Action


def file_actions(
    context: EditorContext, node: PartRef, open_subgraph: Callable[[str], object]
) -> dict[str, Action]:
    """By label: opening a subgraph node's graph, or creating its file if it has none."""

    def has_graph() -> bool:
        graph = getattr(context.part(node), "graph", None)
        if isinstance(graph, str):
            return bool(graph) and os.path.lexists(context.graph.folder / graph.replace("\\", "/"))
        return graph is not None

    async def create() -> None:
        if context.document and not has_graph():
            await create_subgraph(context.document, node.name)
        if inspect.isawaitable(opening := open_subgraph(node.name)):
            await opening

    if has_graph():
        return {"Open subgraph": lambda: open_subgraph(node.name)}
    return {"Create its file": create} if context.is_editable else {}


async def make_subgraph(context: EditorContext, names: list[str]) -> None:
    if (document := context.document) is None:
        return
    await asyncio.to_thread(Extraction, document.graph, names)  # A refusal should come before the question.
    name = free_name("subgraph", document.graph.nodes)
    ask_name("Make a subgraph", "Make subgraph", lambda name: extract_subgraph(document, names, name), name)
