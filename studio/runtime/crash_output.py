"""What running nodes have printed, kept where it outlasts their process.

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
from studio.engine.records import Record
from studio.runtime import versions
from studio.secrets import redact
from studio.store import leases, rows
from studio.store.database import Database

MAX_NODES = 8
MAX_CHARACTERS = 1500


class CrashOutput:
    """The file's first line is a JSON list of pairs: a visit's key, and a warning that quotes it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._lock = file, RLock()
        self._warnings: dict[Attempt, Record] = {}

    def note(self, attempt: Attempt) -> None:
        ending = redact(attempt.printed[-MAX_TEXT // 2 :])[-MAX_CHARACTERS:].rstrip()
        warning = attempt.record("event")
        warning["event"] = "warning"
        warning["data"] = {"message": f"Printed before the process ended:\n{ending}"}
        with self._lock, suppress(OSError):  # a full disk is no reason for a print to fail
            others = [
                pair for pair in self._warnings.items() if pair[0] is not attempt and not pair[0].given_up
            ]
            self._warnings = dict([*others, (attempt, warning)][-MAX_NODES:])
            line = json.dumps([(each.task.key, record) for each, record in self._warnings.items()])
            self._file.seek(0)
            self._file.write(f"{line}\n".encode())


def store(database: Database, thread_id: str, line: str) -> None:
    """Add to a thread that has lost its driver what its unfinished nodes had printed."""
    try:
        warnings = json.loads(line)
    except ValueError:  # nothing was printed, or the process died within the write
        return
    with database.write() as connection:
        row = rows.find(connection, thread_id, lock=True)
        if row is not None and row.status == "running" and not leases.is_alive(row):
            live = versions.progress_of(connection, row).cursors
            rows.append(connection, row.key, [warning for key, warning in warnings if key in live])
