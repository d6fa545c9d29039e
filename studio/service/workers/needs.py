"""What a thread needs of a worker. It is read from the stored graph, and none of its Python is run."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from studio.agents.remote.warm import providers_of
from studio.errors import StudioError
from studio.graph.python.usage import uses_python
from studio.runtime import versions
from studio.store import rows
from studio.store.database import Connection, Database

SUSPECT_GROUPS = 4
_VERSIONS_KEPT = 1000


@dataclass(frozen=True)
class Needs:
    graph: str
    home: Path
    folder: str | None  # the working directory. A run with no Python of the user's needs none.
    alone: bool  # a process to itself
    providers: frozenset[str]
    group: int = 0  # runs share a process only within one


class NeedsReader:
    """On an `unattended` server, runs are kept apart only if they may be what kills workers.

    A first crash may be the fault of any thread that shared the worker, so those are split into groups.
    After a second, each is alone.
    """

    def __init__(self, database: Database, unattended: bool) -> None:
        self._database, self._unattended = database, unattended
        self._versions: dict[str, tuple[bool, frozenset[str]]] = {}
        self._groups = cycle(range(1, SUSPECT_GROUPS + 1))

    def of(self, thread_id: str) -> Needs | None:
        """`None` if the thread is gone."""
        with self._database.read() as connection:
            if (row := rows.find(connection, thread_id)) is None:
                return None
            home = versions.home_of(self._database, connection, row)
            has_python, providers = self._contents(connection, row)
        if row.recordings and row.recordings["mode"] == "offline":
            providers = frozenset()
        has_python |= row.source == "python"
        if row.pins:  # It may need none of them, and a call loads its own.
            providers = frozenset()
        folder = str((home / row.graph).parent if row.graph else self._database.folder)
        if self._unattended:
            group = next(self._groups) if row.lost_workers == 1 else 0
            return Needs(row.graph, home, folder, row.lost_workers > 1, providers, group)
        return Needs(row.graph, home, folder if has_python else None, has_python, providers)

    def _contents(self, connection: Connection, row: rows.ThreadRow) -> tuple[bool, frozenset[str]]:
        if row.version not in self._versions:
            if len(self._versions) >= _VERSIONS_KEPT:
                self._versions.clear()
            try:
                graphs = versions.pinned(self._database, connection, row).graphs
            except StudioError:  # the worker stores that with the thread
                return True, frozenset()
            providers = frozenset(name for graph in graphs for name in providers_of(graph))
            self._versions[row.version] = any(map(uses_python, graphs)), providers
        return self._versions[row.version]
