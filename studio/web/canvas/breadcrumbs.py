"""The path from the root graph down to the subgraph that is shown."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from studio.errors import NotFound
from studio.graph.files.graph_file import subgraph_of
from studio.graph.kinds import SubgraphNode
from studio.graph.model import Graph
from studio.service.workspace.document import Document

Source = Document | Graph
OpenDocument = Callable[[Path], Awaitable[Document]]


def graph_of(source: Source) -> Graph:
    return source if isinstance(source, Graph) else source.graph


@dataclass(frozen=True)
class Breadcrumbs:
    root: Source
    shown: Source
    path: tuple[str, ...] = ()

    @classmethod
    async def follow(cls, root: Source, path: tuple[str, ...], open_document: OpenDocument) -> Breadcrumbs:
        """Open the subgraph at `path`. It is editable if its parent is and it has a file of its own."""
        shown = root
        for name in path:
            graph = graph_of(shown)
            node = graph.nodes.get(name)
            if not isinstance(node, SubgraphNode):
                raise NotFound(f'There is no subgraph node "{name}". It may have been renamed or removed.')
            child = await asyncio.to_thread(subgraph_of, graph, node)
            if isinstance(shown, Document) and isinstance(node.graph, str) and child.file:
                shown = await open_document(child.file)
            else:
                shown = child
        return cls(root, shown, path)

    def crumbs(self) -> list[str]:
        root = graph_of(self.root)
        return [root.name or (root.file.name.partition(".")[0] if root.file else "Graph"), *self.path]
