"""Making a thread ready to be driven: a new one, another turn, or a resume. It runs no node."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from time import time
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection

from studio.engine.channels import Channels
from studio.engine.writes import packed, updates_of
from studio.errors import InputError, NotFound, ThreadBusy
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.python.references import relative_path
from studio.runtime import versions
from studio.runtime.answers import signed
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import Options, as_values, checked, digest, first_input, input_record
from studio.runtime.queueing import Promise
from studio.store import leases, pauses, rows
from studio.store.database import Database
from studio.store.tables import PAUSES, THREADS


def idle_row(connection: Connection, thread_id: str) -> rows.ThreadRow:
    """The thread's row, locked, with the lease of a dead driver taken away."""
    row = rows.require(connection, thread_id, lock=True)
    if row.status != "running":
        return row
    if leases.is_alive(row):
        raise ThreadBusy(
            f'Thread "{row.id}" is running in process {row.holder["pid"]}. Wait for it, or stop it.'
        )
    rows.change(connection, row.key, status="crashed", lease=None, holder=None, expires=None)
    return rows.require(connection, thread_id)


def new_thread(connection: Connection, thread_id: str, **values: Any) -> rows.ThreadRow | None:
    """`None` if the id is taken."""
    now = time()
    fresh = {"id": thread_id, "salt": uuid4().hex, "signal": 0, "created": now, "updated": now}
    query = rows.insert_new(connection, THREADS).values(fresh | values).returning(THREADS.c.key)
    return rows.find(connection, thread_id) if connection.scalar(query) else None


def source_of(graph: Graph, folder: Path) -> str:
    """The graph's file or, for one built in Python, the script that runs it."""
    file = (
        graph.file
        if graph.file and graph.file.is_file()
        else getattr(sys.modules["__main__"], "__file__", None)
    )
    return relative_path(Path(file), folder) if file else ""


def start(
    database: Database,
    bundle: Bundle,
    given: object,
    thread_id: str,
    options: Options,
    *,
    once: bool,
    latest: bool,
    step: bool,
    source: str | None,
    channels: Channels | None,
    promise: Promise,
) -> None:
    """What `invoke` does before it drives."""
    values, control = as_values(given, "The input"), options.control()
    graph, fingerprint = bundle.graphs[0], digest(values)
    version = bundle.version(database.folder)
    with database.write() as connection:
        if rows.find(connection, thread_id) is None:
            record = first_input(graph, values)
            source = source_of(graph, database.folder) if source is None else source
            if row := new_thread(
                connection,
                thread_id,
                graph=source,
                name=graph.name,
                folder=str(database.folder),
                version=version.digest,
                runnable=versions.is_runnable(version, source),
                input=fingerprint,
                steps=0,
                **promise.columns({**control, "hold": True, "step": True} if step else control),
            ):
                versions.pin(connection, version)
                rows.append(
                    connection,
                    row.key,
                    [{"type": "version", "time": record["time"], "version": version.digest}, record],
                )
                return
        row = idle_row(connection, thread_id)
        if row.status == "completed" and (once or not values):
            return
        if row.status != "completed" and values and fingerprint != row.input:
            raise InputError(
                f'Thread "{row.id}" is {row.status}, and this input is not the one that it was started with. '
                "Give no input to resume it, use update_state to change its state, or start another thread."
            )
        if latest:
            versions.adopt(database, connection, row, bundle)
            row = rows.require(connection, thread_id)
        if row.status == "completed":
            control |= _next_turn(database, connection, row, values, fingerprint, channels)
        _make_ready(connection, row, control, promise, passing=not values, step=step)


def _next_turn(
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    values: Mapping[str, Json],
    fingerprint: str,
    own: Channels | None,
) -> rows.Control:
    graph = versions.pinned(database, connection, row).graphs[0]
    channels = own or Channels(graph.state)
    rows.change(connection, row.key, input=fingerprint)
    progress = versions.progress_of(connection, row)
    plain = {name: value for name, value in values.items() if own or not channels.is_custom(name)}
    state = progress.overall().state
    writes = checked(channels, "The input", plain, state, "turn")
    if len(plain) < len(values):
        return {"turn": updates_of(checked(Channels({}), "The input", values, {}, "replace"))}
    rows.append(connection, row.key, [input_record(graph, progress.steps, packed(writes, state))])
    return {}


def resume(
    database: Database,
    thread_id: str,
    bundle: Bundle | None,
    options: Options,
    *,
    passing: bool,
    step: bool | str,
    promise: Promise,
) -> None:
    control = options.control()
    with database.write() as connection:
        row = idle_row(connection, thread_id)
        if row.status == "completed":
            return
        if bundle is not None:
            versions.adopt(database, connection, row, bundle)
        _make_ready(connection, row, control, promise, passing=passing, step=step)


def _make_ready(
    connection: Connection,
    row: rows.ThreadRow,
    given: rows.Control,
    promise: Promise,
    *,
    passing: bool,
    step: bool | str,
) -> None:
    control: rows.Control = {**row.control, **given, "stop": False, "hold": bool(step)}
    control["step"] = bool(step) and not release_steps(connection, row, step)
    if row.status == "paused" and not step:
        if passing:
            pauses.settle(
                connection, row.key, PAUSES.c.kind == "interrupt", state="answered", answer=signed("approve")
            )
        release_steps(connection, row, False)
    if row.status == "stopped":
        control["ask_again"] = True
    rows.change(connection, row.key, reason=None, detail=None, **promise.columns(control, row.status))


def release_steps(connection: Connection, row: rows.ThreadRow, step: bool | str) -> bool:
    """Let go of the debugger's pauses: all of them, the first, or the one with the given id."""
    held = [p.id for p in pauses.unused(connection, row.key) if p.kind == "step" and p.state == "open"]
    if isinstance(step, str) and step not in held:
        raise NotFound(f'Thread "{row.id}" is not held at "{step}" any more.')
    chosen = PAUSES.c.kind == "step" if not step else PAUSES.c.id.in_(held[:1] if step is True else [step])
    return bool(pauses.settle(connection, row.key, chosen, state="answered", answer=signed(None)))
