"""Makes the files of subgraphs: from some of a graph's nodes, or empty for a subgraph node.

No file is ever overwritten. Undo takes back the edit of the graph, and leaves the file for a Redo.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import count
from pathlib import Path

from studio.errors import Conflict, InputError, StudioError
from studio.graph.channels import Channel
from studio.graph.edits import Batch, Edit, UpdateNode
from studio.graph.edits.base import Become, existing
from studio.graph.edits.extraction import Extraction
from studio.graph.files.graph_file import SUFFIXES, graph_to_data, is_json
from studio.graph.files.yaml_patch import patch_text
from studio.graph.files.yaml_writer import to_json, to_yaml
from studio.graph.kinds import SubgraphNode
from studio.graph.model import Graph
from studio.graph.python.references import relative_path
from studio.service.workspace.document import Document
from studio.service.workspace.project import SCHEMA, Project, file_stem
from studio.text.decoding import decode


async def extract_subgraph(
    document: Document,
    names: Collection[str],
    name: str,
    notes: Collection[str] = (),
    first: Edit | None = None,
) -> str:
    """Move nodes to a new file, and give its name. `first` is an edit to make in the same step."""
    graph, seen = (first or Batch([])).apply(document.graph), document.revision

    def write() -> tuple[Path, Graph]:
        extraction = Extraction(graph, set(names))
        with document.project.lock:
            file = _unused_file(graph.folder, name)
            parent, child = extraction.split(name, file.name, notes)
            _write_new(document.project, file, child, like=document.file)
        return file, parent

    file, parent = await asyncio.to_thread(write)
    _apply_or_remove(lambda: document.apply(Become(parent), seen), file)
    return file.name


async def create_subgraph(document: Document, name: str) -> None:
    """Write the file that a subgraph node names, or one named after the node, with the channels it maps."""
    graph, project = document.graph, document.project
    node = existing(graph.nodes, name, "node")
    if not isinstance(node, SubgraphNode) or isinstance(node.graph, Graph):
        raise InputError(f'"{name}" is not a subgraph node that needs a file.')
    state = {theirs: Channel() for theirs in (*node.inputs, *node.outputs.values())}
    for shared in node.shares:
        state[shared] = graph.state.get(shared, Channel()).model_copy(update={"required": False})

    def write() -> Path:
        with project.lock:
            if node.graph:
                file = project.graph_file(graph.folder / node.graph.replace("\\", "/"))
            else:
                file = _unused_file(graph.folder, name)
            _write_new(project, file, Graph(name=name, state=state, file=file))
        return file

    file = await asyncio.to_thread(write)
    if node.graph:
        document.refresh(0)
    else:
        _apply_or_remove(lambda: document.apply(UpdateNode(name, {"graph": file.name})), file)


def _unused_file(folder: Path, name: str) -> Path:
    stem = file_stem(name)
    files = (folder / f"{stem}{f'_{number}' if number > 1 else ''}{SUFFIXES[0]}" for number in count(1))
    return next(file for file in files if not os.path.lexists(file))


def _write_new(project: Project, file: Path, graph: Graph, like: Path | None = None) -> None:
    """`like` is a file that holds the graph's nodes, whose comments and spelling they keep."""
    data, schema = graph_to_data(graph), relative_path(project.folder / SCHEMA, file.parent)
    hint = f"# yaml-language-server: $schema={schema}\n"
    text = to_json({"$schema": schema, **data}) if is_json(file) else hint + to_yaml(data)
    if like and not is_json(like):
        with suppress(StudioError):
            if "#" in (source := decode(project.read(like))[0]).removeprefix(hint):
                text = patch_text(source, graph)[0]
    if os.path.lexists(file):
        raise Conflict(f"{project.relative(file)} exists already.")
    project.write(file, text.encode())


def _apply_or_remove(apply: Callable[[], object], file: Path) -> None:
    try:
        apply()
    except StudioError:
        with suppress(OSError):
            file.unlink()
        raise
