"""Requests to a thread, whoever drives it: stop, pause, step and breakpoints."""

from __future__ import annotations

from studio.engine.execution import STOPPED
from studio.runtime.inputs import Options
from studio.runtime.starting import release_steps
from studio.store import leases, pauses, rows
from studio.store.database import Database


def stop(database: Database, thread_id: str) -> None:
    """A running thread stops after its current nodes. Any other that could go on is stopped at once."""
    with database.write() as connection:
        row = rows.require(connection, thread_id, lock=True)
        status = leases.status_of(row)
        if status == "running":
            rows.change(connection, row.key, control={**row.control, "stop": True})
        elif status in ("ready", "paused", "crashed"):
            pauses.settle(connection, row.key, state="withdrawn")
            rows.append(connection, row.key, [STOPPED.record()])
            ended = {"status": "stopped", "reason": STOPPED.reason, "detail": STOPPED.detail, "lease": None}
            steps = rows.last_step(connection, row.key)
            rows.change(connection, row.key, steps=steps, control={**row.control, "stop": False}, **ended)
    leases.nudge(row.lease)


def request(database: Database, thread_id: str, options: Options, *, hold: bool | None = None) -> None:
    with database.write() as connection:
        row = rows.require(connection, thread_id, lock=True)
        control: rows.Control = {**row.control, **options.control()}
        if hold is not None:
            control["hold"] = hold
        rows.change(connection, row.key, control=control)
    leases.nudge(row.lease)


def step_while_running(database: Database, thread_id: str, step: bool | str) -> bool:
    """Step or continue a thread on which other branches still run. False if nobody drives it."""
    with database.write() as connection:
        row = rows.require(connection, thread_id, lock=True)
        if leases.status_of(row) != "running":
            return False
        release_steps(connection, row, step)
        rows.change(connection, row.key, control={**row.control, "hold": bool(step)})
    leases.nudge(row.lease)
    return True
