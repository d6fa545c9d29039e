"""The open pauses of a thread that has very many. They are kept between calls, and only changes are read.

Results share these pauses, so their values are read-only.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from studio.engine.values import restored
from studio.runtime import answers
from studio.runtime.run import Pause
from studio.runtime.shelf import Shelf
from studio.store import pauses, rows
from studio.store.database import Connection, Database

MANY = 200


@dataclass
class _WaitingList:
    listed: dict[str, Pause] = field(default_factory=dict)  # by id, oldest first
    seqs: int = 0  # the sum of their records' sequence numbers
    seq: int = 0  # the journal's last, when it was read
    written: float | None = None  # the time of that record
    asked: float = 0.0  # when the newest was
    settled: float = 0.0  # when a pause was last settled

    def catch_up(self, connection: Connection, key: int, tally: tuple[int, int]) -> bool:
        """False if that has not given the open pauses of the `tally`, in order.

        The times in the store come from many clocks, so they only say where to look.
        """
        if rows.time_of(connection, key, self.seq) != self.written:  # a backup was restored
            return False
        if rows.last_edit(connection, key, after=self.seq):  # it may have revised any of them
            return False
        for pause in pauses.settled_since(connection, key, self.settled):
            self.settled = max(self.settled, pause.settled)
            if self.listed.pop(pause.id, None):
                self.seqs -= pause.seq
        new = pauses.open_after(connection, key, self.seq)
        is_in_order = not new or new[0].asked >= self.asked
        self.add(connection, key, new)
        return is_in_order and (len(self.listed), self.seqs) == tally

    def add(self, connection: Connection, key: int, found: list[Any]) -> None:
        for row, pause in zip(found, answers.pauses_of(connection, found), strict=True):
            self.listed[row.id] = replace(pause, choices=restored(pause.choices), data=restored(pause.data))
            self.seqs += row.seq
            self.asked = row.asked
        self.seq = rows.last_seq(connection, key)
        self.written = rows.time_of(connection, key, self.seq)


kept: Shelf[_WaitingList] = Shelf(count=8, room=200_000)


def pending(database: Database, connection: Connection, row: rows.ThreadRow) -> list[Pause]:
    """The thread's open pauses, oldest first."""
    count, _ = tally = pauses.open_tally(connection, row.key)
    name = database.target, row.salt  # a copy of the database may have got other answers
    waiting = kept.take(name)
    if count <= MANY:
        return answers.pauses_of(connection, pauses.open_after(connection, row.key, 0)) if count else []
    if waiting is None or not waiting.catch_up(connection, row.key, tally):
        waiting = _WaitingList(settled=pauses.last_settled(connection, row.key))
        waiting.add(connection, row.key, pauses.open_after(connection, row.key, 0))
    listed = list(waiting.listed.values())
    kept.put(name, waiting, count)
    return listed
