"""Which of a batch's rows came from an older graph than the one that is given now."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice, pairwise
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fields import Json
from studio.graph.python.references import is_python_graph, relative_path
from studio.graph.python.source import file_of, parse_python
from studio.runtime.bundle import Bundle
from studio.runtime.graph_changes import changes_since
from studio.runtime.reading import ThreadReader
from studio.store import rows
from studio.store.batch_rows import Pin
from studio.store.rows import ThreadRow
from studio.text.files import read_bytes

_REFERENCE = re.compile(r"([^:\n\0]+\.py|[\w.]+):[\w.]+")


class Ages:
    def __init__(self, threads: ThreadReader, bundle: Bundle, source: str) -> None:
        self._threads, self._bundle = threads, bundle
        self.code = code_digests(bundle, source, threads.database.folder)
        self._changes: dict[tuple[str, str], str | None] = {}

    def of(self, thread: ThreadRow, pins: Sequence[Pin]) -> str | None:
        """What has changed since the thread began. It may well have the latest version by now."""
        used = [before["version"] for (before, _), (_, has_run) in pairwise(pins) if has_run]
        changes = (self.in_graph(thread, digest) for digest in (*used, thread.version))
        began = pins[0][0].get("code", {}) if pins else {}
        files = [name for name, digest in began.items() if self.code.get(name, digest) != digest]
        return ", ".join([*islice(filter(None, changes), 1), *files]) or None

    def in_graph(self, thread: ThreadRow, digest: str) -> str | None:
        """How the graph differs from a version of the thread's. A rename changes no result, so it is none."""
        if (key := (digest, thread.folder)) not in self._changes:
            present = self._bundle.version(self._threads.home(thread.id)).graphs
            with self._threads.database.read() as connection:
                is_same = _unnamed(rows.version(connection, digest)) == _unnamed(present)
            self._changes[key] = (
                None if is_same else changes_since(self._threads, thread.id, self._bundle, digest)
            )
        return self._changes[key]


def _unnamed(graphs: list[dict[str, Json]]) -> str:
    parts = [
        ({key: part for key, part in each["graph"].items() if key != "name"}, each["children"])
        for each in graphs
    ]
    return json.dumps(parts)


def code_digests(bundle: Bundle, source: str, project: Path) -> dict[str, str]:
    """A digest of each Python file that the graph names, and of the project's modules that those import."""
    due: list[Path | None] = [project / source.rpartition(":")[0]] if is_python_graph(source) else []
    for graph, entry in zip(bundle.graphs, bundle.version(project).graphs, strict=True):
        due += (file_of(where, graph.folder) for where in _references(entry["graph"]))
    digests: dict[str, str] = {}
    while due:
        if (file := due.pop()) and (name := relative_path(file, project)) not in digests:
            with suppress(StudioError):
                content = read_bytes(file)
                digests[name] = sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]
                due += _imported(parse_python(content, name), file.parent)
    return dict(sorted(digests.items()))


def _references(data: Json) -> Iterator[str]:
    if isinstance(data, str) and len(data) < 300 and (found := _REFERENCE.fullmatch(data)):
        yield found[1]
    elif isinstance(data, Mapping | list):
        for each in data.values() if isinstance(data, Mapping) else data:
            yield from _references(each)


def _imported(tree: ast.Module, folder: Path) -> Iterator[Path | None]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (file_of(each.name, folder) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = folder.joinpath(*[".."] * (node.level - 1)).resolve()
            names = [
                node.module or "",
                *(f"{node.module or ''}.{each.name}".strip(".") for each in node.names),
            ]
            yield from (file_of(name, home) for name in names if name)
