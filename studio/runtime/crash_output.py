"""What is known of a worker that has died: how it ended, and what its nodes had printed.

A node's prints are stored with its step, and a node that is killed makes none. So a worker also keeps their
ends in a file of its parent's, and the server stores them if the worker dies.
"""

from __future__ import annotations

import json
from contextlib import suppress
from threading import RLock
from typing import BinaryIO

from studio.engine.attempt import Attempt
from studio.engine.failures import MAX_TEXT
from studio.engine.progress import Progress
from studio.engine.records import ENTER, EventRecord
from studio.runtime import replays
from studio.secrets import redact
from studio.store import lifecycle, rows
from studio.store.database import Database

MAX_NODES = 8
MAX_CHARACTERS = 1500


class CrashOutput:
    """The file's first line is a JSON list. Each item is a thread, a visit's key, and a warning."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._lock = file, RLock()
        self._warnings: dict[Attempt, EventRecord] = {}

    def note(self, attempt: Attempt) -> None:
        ending = redact(attempt.printed[-MAX_TEXT // 2 :])[-MAX_CHARACTERS:].rstrip()
        warning = attempt.event("warning", {"message": f"Printed before the process ended:\n{ending}"})
        with self._lock:
            others = [
                pair for pair in self._warnings.items() if pair[0] is not attempt and not pair[0].given_up
            ]
            self._write([*others, (attempt, warning)][-MAX_NODES:])

    def forget(self, thread_id: str) -> None:
        """The thread's run is over."""
        with self._lock:
            if self._warnings:
                self._write([pair for pair in self._warnings.items() if pair[0].thread_id != thread_id])

    def _write(self, warnings: list[tuple[Attempt, EventRecord]]) -> None:
        self._warnings = dict(warnings)
        line = json.dumps([(each.thread_id, each.task.key, record) for each, record in warnings])
        with suppress(OSError):  # a full disk is no reason for a print to fail
            self._file.seek(0)
            self._file.write(f"{line}\n".encode())


def record_exit(
    database: Database, thread_id: str, pid: int, how: str, output: str, *, unstarted: bool, again: bool
) -> rows.ThreadRow | None:
    """Store that a thread has lost its worker. `None` if the worker had let the thread go by itself.

    `how` is a clause, such as "The process exited with code 3", and `output` is its `CrashOutput`.
    With `unstarted`, a thread that is still ready has crashed too: its process died before taking it.
    With `again`, it is queued for another worker in the same transaction.
    """
    with database.write() as connection:
        row = rows.find(connection, thread_id, lock=True)
        if row is None or row.queue is not None:
            return None
        # By its id too, since a process that has just been killed may not be gone yet.
        if row.phase in lifecycle.DRIVEN and (lifecycle.has_crashed(row) or row.holder["pid"] == pid):
            progress = replays.take(connection, row).progress
            with suppress(ValueError):  # nothing was printed, or the process died within the write
                own = [each[1:] for each in json.loads(output) if each[0] == thread_id]
                rows.append(connection, row.key, [warning for key, warning in own if key in progress.cursors])
            how += _where(progress)
        elif not (unstarted and row.phase in lifecycle.WAITING):
            return None
        if row.phase == "stopping":
            return lifecycle.end_stopped(connection, row)
        if again:
            return lifecycle.retry(connection, lifecycle.lose_driver(connection, row), f"{how}.")
        return lifecycle.crash(connection, row, f"{how}. Every finished step is kept: resume to go on.")


def _where(progress: Progress) -> str:
    entering = [cursor for cursor in progress.cursors.values() if cursor.stage == ENTER]
    # A start is stored a moment late, so the only branch may have died without one.
    started = [cursor for cursor in entering if cursor.id in progress.unfinished or len(entering) == 1]
    names = list(dict.fromkeys(f'"{cursor.node}"' for cursor in started))
    return f" in {', '.join(names[:5])}" if names else ""
