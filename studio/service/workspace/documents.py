"""The open graph files of a project: one `Document` for each, however many tabs show it."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from studio.errors import NotFound, StudioError
from studio.graph.edits import Batch, UpdateGraph, UpdateNode
from studio.graph.kinds import SubgraphNode
from studio.graph.model import Graph
from studio.service.workspace.document import Document
from studio.service.workspace.project import Project
from studio.service.workspace.watcher import FileChange


class Documents:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._open: dict[Path, Document] = {}

    @property
    def is_busy(self) -> bool:
        return any(document.is_busy for document in self._open.values())

    async def open(self, path: str | Path) -> Document:
        """The file's document, up to date with the disk. A broken file opens too, with its `error`."""
        file = self.project.graph_file(path)
        document = self._open.get(file)
        if not os.path.isfile(file) and not (document and document.unsaved):
            raise NotFound(f"There is no file {self.project.relative(file)} in the project.")
        if document is None:
            if not self._open:
                asyncio.get_running_loop().run_in_executor(None, self.project.write_schema)
            document = self._open[file] = Document(self.project, file)
        await document.flush()
        return document

    def files_changed(self, changes: list[FileChange]) -> None:
        """Recheck the open graphs, since a change to any file can mend or break one that uses it."""
        for document in self._open.values():
            if not all(change.own and change.path == document.path for change in changes):
                document.note_change()

    async def rename(self, path: str, name: str) -> str:
        """Rename a graph and its file. The graphs that include it are updated."""
        document = await self.open(path)
        old = document.file
        async with document.lock:
            renamed = await asyncio.to_thread(self.project.rename, document.path, name)
            new = self.project.resolve(renamed)
            self._open[new] = self._open.pop(old)
            document.moved(new)
        if document.loaded:
            document.apply(UpdateGraph({"name": name.strip()}))
        for parent in await asyncio.to_thread(self._including, old) if new != old else ():
            other = await self.open(parent)
            paths = _paths_to(other.graph, old).items()
            other.apply(
                Batch([UpdateNode(node, {"graph": str(to.with_name(new.name))}) for node, to in paths])
            )
        await self.flush()
        return renamed

    def _including(self, file: Path) -> list[str]:
        paths = []
        for entry in self.project.graphs():
            with suppress(StudioError):
                if _paths_to(self.project.read_graph(entry.path), file):
                    paths.append(entry.path)
        return paths

    async def delete(self, path: str) -> str:
        """Move a graph, with its latest edits, to the trash. `Project.restore` takes the result."""
        document = await self.open(path)
        async with document.lock:
            token = await asyncio.to_thread(self.project.delete, document.path)
        document.forget_history()  # Another graph may take its name.
        await document.flush()
        return token

    async def flush(self) -> None:
        await asyncio.gather(*(document.flush() for document in self._open.values() if not document.is_idle))

    async def close(self) -> None:
        await asyncio.gather(*(document.close() for document in self._open.values()))


def _paths_to(graph: Graph, file: Path) -> dict[str, PurePosixPath]:
    """The subgraph nodes that name `file`, each with its path."""
    return {
        name: PurePosixPath(node.graph)
        for name, node in graph.nodes.items()
        if isinstance(node, SubgraphNode)
        and isinstance(node.graph, str)
        and Path(os.path.normpath(graph.folder / node.graph)) == file
    }
