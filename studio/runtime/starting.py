"""The parts of making a thread ready to be driven: a new thread, another turn, or a resume."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path

from studio.engine.channels import Channels
from studio.engine.records import VersionRecord
from studio.errors import NotFound
from studio.graph.fields import Json
from studio.graph.python.references import is_python_graph, relative_path
from studio.runtime import replays, versions
from studio.runtime.answers import signed
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import checked, first_input, input_record, storable
from studio.store import lifecycle, pauses, rows, turns
from studio.store.database import Connection, Database
from studio.store.lifecycle import Assignment


def new_thread(
    database: Database,
    connection: Connection,
    thread_id: str,
    bundle: Bundle,
    values: Mapping[str, Json],
    path: str | None,
    assignment: Assignment,
    changes: rows.Changes,
    code: dict[str, str] | None = None,
) -> bool:
    """Store a thread with its input. False if the id is taken."""
    graph, version = bundle.graphs[0], bundle.version(database.folder)
    record = first_input(graph, values)
    if (trial := changes.get("trial")) and trial["error"] is not None:
        record["carry"] = {"error": trial["error"]}
    source, path = source_of(bundle, path, database.folder)
    row = lifecycle.create(
        connection,
        thread_id,
        assignment,
        graph=path,
        source=source,
        name=graph.name,
        folder=str(database.folder),
        version=version.digest,
        runnable=versions.is_runnable(version, source),
        notifies=version.notifies,
        steps=0,
        **changes,
    )
    if row is not None:
        rows.add_version(connection, version.digest, version.graphs)
        pinned: VersionRecord = {"type": "version", "time": record["time"], "version": version.digest}
        if code:
            pinned["code"] = code
        rows.append(connection, row.key, [pinned, record])
    return row is not None


def source_of(bundle: Bundle, path: str | None, folder: Path) -> tuple[str, str]:
    """The kind of the graph's source, and its path. A graph with no file has the running script for one."""
    if path is not None:
        return "python" if is_python_graph(path) else "file", path
    if (file := bundle.graphs[0].file) and file.is_file():
        return "file", relative_path(file, folder)
    script = getattr(sys.modules["__main__"], "__file__", None)
    return "script", relative_path(Path(script), folder) if script else ""


def next_turn(
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    values: Mapping[str, Json],
    own: Channels | None,
) -> dict[str, Json] | None:
    """Store the input of another turn. If a reducer in Python must run, give it back for the driver."""
    graph = versions.pinned(database, connection, row).graphs[0]
    if row.phase != "completed" and not turns.has_completed(connection, row.key):  # its first was discarded
        rows.append(
            connection, row.key, [first_input(graph, values, rows.last_step(connection, row.key) + 1)]
        )
        return None
    channels = own or Channels(graph.state)
    plain = {name: value for name, value in values.items() if own or not channels.is_custom(name)}
    with replays.borrowed(connection, row) as progress:
        state, step = progress.overall().state, progress.steps
    writes = checked(channels, "The input", plain, state, "turn")
    if len(plain) < len(values):
        return storable(values)
    rows.append(connection, row.key, [input_record(graph, step, writes, state)])
    return None


def make_ready(
    connection: Connection,
    row: rows.ThreadRow,
    assignment: Assignment,
    given: rows.Changes,
    *,
    passing: bool,
    step: bool | str,
    by: str | None = None,
) -> None:
    """Have an idle thread go on: past its interrupts if `passing`, or by one `step`."""
    changes: rows.Changes = {**given, "hold": bool(step)}
    changes["step"] = bool(step) and not release_steps(connection, row, step)
    if row.phase == "paused" and not step:
        if passing:
            interrupts = pauses.open_of_kind(connection, row.key, "interrupt")
            pauses.answer(connection, row.key, interrupts, signed("approve", by))
        release_steps(connection, row, False)
    if row.phase == "stopped":
        changes["ask_again"] = True
    lifecycle.resume(connection, row, assignment, **changes)


def release_steps(connection: Connection, row: rows.ThreadRow, step: bool | str) -> bool:
    """Answer the debugger's pauses: all of them, the first, or the one with the given id."""
    held = pauses.open_of_kind(connection, row.key, "step")
    if isinstance(step, str) and step not in held:
        raise NotFound(f'Thread "{row.id}" is not held at "{step}" any more.')
    chosen = [step] if isinstance(step, str) else held[:1] if step else held
    pauses.answer(connection, row.key, chosen, signed(None))
    return bool(chosen)
