"""The version of the graph that a thread runs on."""

from __future__ import annotations

import os
from contextlib import nullcontext
from pathlib import Path
from time import time

from sqlalchemy import Connection, select

from studio.engine.channels import Channels
from studio.engine.gates import address
from studio.engine.progress import Progress, Scope
from studio.engine.records import ENDED, Record
from studio.engine.replay import replayed
from studio.errors import GraphError, NotFound
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.python.projects import open_project
from studio.runtime.bundle import Bundle, Version
from studio.runtime.copies import copy_around, is_copy_of
from studio.store import rows
from studio.store.database import Database
from studio.store.tables import VERSIONS


def progress_of(connection: Connection, row: rows.ThreadRow) -> Progress:
    return replayed(record for _, record in rows.records(connection, row.key, kinds=rows.REPLAYED))


def pin(connection: Connection, version: Version) -> None:
    connection.execute(
        rows.insert_new(connection, VERSIONS),
        {"digest": version.digest, "graphs": version.graphs},
    )


def is_runnable(version: Version, source: str) -> bool:
    return version.importable or ".py:" in source


def home_of(database: Database, row: rows.ThreadRow, connection: Connection | None = None) -> Path:
    """Where a thread's paths start from: this project, unless it only uses the store of another folder."""

    def graphs() -> list[dict[str, Json]]:
        with nullcontext(connection) if connection else database.read() as reading:
            return stored(reading, row.version)

    here, began = database.folder, Path(row.folder)
    if began == here or not os.path.isdir(began) or is_copy_of(here, began, row.graph, graphs):
        return here
    home = copy_around(database.target, began) or began
    open_project(home)
    return home


def stored(connection: Connection, digest: str) -> list[dict[str, Json]]:
    graphs: list[dict[str, Json]] | None = connection.scalar(
        select(VERSIONS.c.graphs).where(VERSIONS.c.digest == digest)
    )
    if graphs is None:
        raise NotFound(f'There is no graph version "{digest}" in this database.')
    return graphs


def pinned(
    database: Database, connection: Connection, row: rows.ThreadRow, digest: str | None = None
) -> Bundle:
    return Bundle.unpinned(stored(connection, digest or row.version), home_of(database, row, connection))


def adopt(database: Database, connection: Connection, row: rows.ThreadRow, bundle: Bundle) -> None:
    """Have an idle thread go on with this graph, if every node that it waits at still exists."""
    version = bundle.version(home_of(database, row, connection))
    if version.digest == row.version:
        return
    progress = progress_of(connection, row)
    records: list[Record] = [{"type": "version", "time": time(), "version": version.digest}]
    for scope in progress.root.within(calls=True) if row.status != "completed" else [progress.root]:
        graph = bundle.graph_at(address(scope.path, "")[:-1])
        if row.status != "completed":
            _check_waiting(row, scope, graph)
        if scope.frame is scope.call.frame:
            state = progress.view(scope.all_cursors(), scope).state
            if new := {
                name: value for name, value in Channels(graph.state).defaults().items() if name not in state
            }:
                records.append({"type": "edit", "time": time(), "defaults": new})
                if scope.frame is not None:
                    records[-1]["frame"] = scope.frame.id
    pin(connection, version)
    rows.append(connection, row.key, records)
    rows.change(connection, row.key, version=version.digest, runnable=is_runnable(version, row.graph))


def _check_waiting(row: rows.ThreadRow, scope: Scope, graph: Graph) -> None:
    advice = "Put it back, resume with the version that the thread ran on, or start a new thread."
    waiting = [cursor.node for cursor in scope.cursors.values() if cursor.stage != ENDED]
    for name in (*waiting, *(frame.node for frame in scope.frames.values())):
        if name not in graph.nodes:
            raise GraphError(
                f'Thread "{row.id}" waits at node "{name}", which this graph does not have. {advice}'
            )
    for frame in scope.frames.values():
        kind = graph.nodes[frame.node].kind
        if frame.kind != (kind if kind in ("loop", "map", "subgraph") else "branch"):
            raise GraphError(
                f'Thread "{row.id}" waits inside node "{frame.node}", whose kind has changed. {advice}'
            )
