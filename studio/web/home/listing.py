"""What the home page lists, and which of it a search finds."""

from __future__ import annotations

import os
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from studio.service.studio import Studio
from studio.text.files import stamp

_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class Listed:
    """A graph file, or a graph that is built in Python."""

    path: str
    name: str
    about: str
    modified: float
    nodes: int | None  # None if the file cannot be read, or has not been run
    error: str | None = None
    is_python: bool = False
    version: str = ""  # differs once its picture may
    node_names: tuple[str, ...] = ()
    is_closed: bool = False  # to a caller who may only run it

    def matches(self, search: str) -> bool:
        return matches(search, self.name, self.path, self.about, *self.node_names)


def matches(search: str, *texts: str) -> bool:
    """Whether each word is somewhere in the texts, whatever its case and accents."""
    text = _folded("\n".join(texts)) if search.strip() else ""
    return all(word in text for word in _folded(search).split())


@lru_cache(maxsize=4096)
def _folded(text: str) -> str:
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", folded)).replace(
        "\u0131", "i"
    )  # Turkish pairs it with I


def list_graphs(studio: Studio) -> list[Listed]:
    """In the editor the last to change comes first, and on an unattended server they are by name."""
    found = [*_files(studio), *(_built_in_python(studio, path) for path in studio.python_graphs.find())]
    found = [
        graph if studio.caller.may("view") else _closed(graph)
        for graph in found
        if studio.caller.may("list graphs", graph.path)
    ]
    if studio.unattended:
        return sorted(found, key=lambda graph: _folded(graph.name))
    return sorted(found, key=lambda graph: -graph.modified)


def _closed(graph: Listed) -> Listed:
    """With nothing of how it is made."""
    return replace(
        graph, nodes=None, node_names=(), error=graph.error and "It cannot be run just now.", is_closed=True
    )


def _files(studio: Studio) -> list[Listed]:
    coded: dict[Path, float] = {}  # A picture shows the jumps in the Python beside its graph.
    for file in studio.project.files((".py",)):
        coded[file.parent] = max(coded.get(file.parent, 0), _modified(file))
    return [
        Listed(
            entry.path,
            entry.name,
            entry.description or "",
            entry.modified,
            None if entry.error else entry.nodes,
            # An error starts with the file's whole path, which would leave no room for what is wrong.
            entry.error and entry.error.removeprefix(f"{studio.folder}{os.sep}"),
            version=f"{entry.modified}-{entry.nodes}-{coded.get((studio.folder / entry.path).parent, 0)}",
            node_names=entry.node_names,
        )
        for entry in studio.project.graphs()
    ]


def _built_in_python(studio: Studio, path: str) -> Listed:
    modified = _modified(studio.folder / path.rpartition(":")[0])
    built = studio.python_graphs.built.get(path)
    if built is None or built.is_stale():
        return Listed(path, path, "", modified, None, is_python=True)
    graph, names = built.graph, tuple(built.graph.nodes)
    return Listed(path, path, graph.description or "", modified, len(names), None, True, str(modified), names)


def _modified(file: Path) -> float:
    return seen[0] / 1e9 if (seen := stamp(file)) else 0
