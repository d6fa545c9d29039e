"""The version of the graph that a thread runs on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import time

from studio.engine.channels import Channels
from studio.engine.progress import Progress, Scope
from studio.engine.records import ENDED, Record, StepRecord
from studio.errors import GraphError
from studio.graph.model import Graph
from studio.graph.output_schemas import output_schema
from studio.graph.python.projects import open_project
from studio.graph.record_classes import class_schemas
from studio.runtime import replays
from studio.runtime.bundle import Bundle, Version
from studio.runtime.copies import copied_project, is_copy_of
from studio.store import rows
from studio.store.database import Connection, Database


def is_runnable(version: Version, source: str) -> bool:
    """Whether a process other than the thread's own script can load this graph."""
    return version.importable or source == "python"


def home_of(database: Database, connection: Connection, row: rows.ThreadRow) -> Path:
    """Where a thread's paths start from: this project, unless it only uses the store of another folder."""
    graphs = partial(rows.version, connection, row.version)
    here, began = database.folder, Path(row.folder)
    file = row.graph.rpartition(":")[0] if row.source == "python" else row.graph
    if began == here or not os.path.isdir(began) or is_copy_of(here, began, file, graphs):
        return here
    home = copied_project(database.target, began) or began
    open_project(home)
    return home


def pinned(
    database: Database, connection: Connection, row: rows.ThreadRow, digest: str | None = None
) -> Bundle:
    return Bundle.unpinned(
        rows.version(connection, digest or row.version), home_of(database, connection, row)
    )


def store_schemas(database: Database, digest: str, bundle: Bundle) -> None:
    """Keep the JSON Schemas of the classes as they now are, for processes that run no user code."""
    with database.read() as connection:
        stored = rows.version(connection, digest)
    now = [
        entry | {"schemas": class_schemas(graph)} for entry, graph in zip(stored, bundle.graphs, strict=True)
    ]
    if any(new["schemas"] != old.get("schemas", {}) for old, new in zip(stored, now, strict=True)):
        with database.write() as connection:
            rows.describe_version(connection, digest, now)


def store_output_schema(database: Database, digest: str, graph: Graph) -> None:
    """Likewise for the output, whose schema a batch's results need."""
    schema = output_schema(graph, importing=True)
    with database.read() as connection:
        first, *others = rows.version(connection, digest)
    if first.get("output") != schema:
        with database.write() as connection:
            rows.describe_version(connection, digest, [first | {"output": schema}, *others])


def adopt(database: Database, connection: Connection, row: rows.ThreadRow, bundle: Bundle) -> rows.ThreadRow:
    """Have an idle thread go on with this graph, if every node that it waits at still exists."""
    if row.trial:  # which must never go on as the whole graph
        return row
    version = bundle.version(home_of(database, connection, row))
    if version.digest == row.version:
        return row
    records: list[Record] = [{"type": "version", "time": time(), "version": version.digest}]
    with replays.borrowed(connection, row) as progress:
        records += _new_defaults(row, progress, bundle)
    rows.add_version(connection, version.digest, version.graphs)
    rows.append(connection, row.key, records)
    runnable = is_runnable(version, row.source)
    rows.change(connection, row.key, version=version.digest, runnable=runnable, notifies=version.notifies)
    return rows.require(connection, row.id)


def _new_defaults(row: rows.ThreadRow, progress: Progress, bundle: Bundle) -> Iterator[StepRecord]:
    """The edits that give the thread its new channels. Raises `GraphError` if it does not fit the graph."""
    for scope in progress.root.within(calls=True) if row.phase != "completed" else [progress.root]:
        graph = bundle.graph_at(scope.path)
        if row.phase != "completed":
            _check_waiting(row, scope, graph)
        if scope.frame is scope.call.frame:
            state = progress.view(scope.all_cursors(), scope).state
            if new := {
                name: value for name, value in Channels(graph.state).defaults().items() if name not in state
            }:
                edit: StepRecord = {"type": "edit", "time": time(), "defaults": new}
                if scope.frame is not None:
                    edit["frame"] = scope.frame.id
                yield edit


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
