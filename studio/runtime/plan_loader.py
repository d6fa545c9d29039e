"""Getting the plan that a stored thread runs on. This imports the user's code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from studio.engine.plan import Plan
from studio.errors import StudioError
from studio.graph.output_schemas import needs_classes
from studio.runtime import versions
from studio.runtime.alone import alone
from studio.runtime.bundle import Bundle, Version
from studio.runtime.planning import plan_of
from studio.store import rows
from studio.store.database import Database
from studio.store.listing import refuse_unrunnable, summary_of


@dataclass
class PlanLoader:
    """Loads each graph once, so a new loader is needed to pick up edited Python.

    A thread runs on the runner's `own` graph if there is one. Else it runs on what `build` makes of its
    `file.py:name`, or on the version that is pinned to it.
    """

    database: Database
    build: Callable[[str], Bundle] | None = None
    own: Bundle | None = None
    plans: dict[Bundle, Plan] = field(default_factory=dict)
    _bundles: dict[tuple[str, str], Bundle] = field(default_factory=dict)  # by folder, and path or version

    def add(self, bundle: Bundle, path: str) -> None:
        """Plan a graph that has been read already, for the threads that began from its path or run on it."""
        folder = self.database.folder
        self.plans[bundle] = plan_of(bundle)
        for name in (path, bundle.version(folder).digest):
            self._bundles[str(folder), name] = bundle

    def latest(self, thread_id: str) -> Bundle | StudioError | None:
        """The graph that is to replace the thread's pinned version, if any, or why it cannot be built."""
        if self.own is not None:
            return self.own
        with self.database.read() as connection:
            row = rows.require(connection, thread_id)
            refuse_unrunnable(summary_of(row))
            if self.build is None or row.source != "python":
                return None
            if row.experiment is not None and Version(rows.version(connection, row.version)).importable:
                return None  # which may be a variant of what the file builds
            path = versions.home_of(self.database, connection, row) / row.graph
        if (key := (row.folder, row.graph)) not in self._bundles:
            try:
                self._bundles[key] = self.build(str(path))
            except StudioError as error:
                return error
        return self._bundles[key]

    def plan(self, row: rows.ThreadRow, latest: Bundle | StudioError | None) -> Plan:
        if isinstance(latest, StudioError):
            raise latest
        if latest is None and (key := (row.folder, row.version)) not in self._bundles:
            with self.database.read() as connection:
                self._bundles[key] = versions.pinned(self.database, connection, row)
        bundle = latest or self._bundles[key]
        if latest and row.trial:
            bundle = alone(latest.graphs[0], row.trial["node"])
        if bundle not in self.plans:
            self.plans[bundle] = plan_of(bundle)
        if bundle.has_classes:
            versions.store_schemas(self.database, row.version, bundle.with_classes())
        if row.batch and needs_classes(bundle.graphs[0]):
            versions.store_output_schema(self.database, row.version, bundle.with_classes().graphs[0])
        return self.plans[bundle]
