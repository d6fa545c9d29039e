"""Records on their way to the journal, and the events that are announced once they are there."""

from __future__ import annotations

import logging
from collections import deque
from threading import RLock
from time import time
from typing import TypeAlias

from studio.engine.events import events_of
from studio.engine.journal import Journal
from studio.engine.records import EventRecord, Path, Record, StepRecord
from studio.engine.settings import Settings
from studio.engine.values import State
from studio.graph.fields import Json

Finished: TypeAlias = tuple[str, State, int]  # a node, the state after it, and its iteration

_log = logging.getLogger("studio")


class Outbox:
    def __init__(self, journal: Journal, settings: Settings) -> None:
        self._journal, self._settings = journal, settings
        self.durable, self.files = journal.durable, journal.files
        self.unsaved: list[Record] = []
        self.withdrawn: set[str] = set()  # pauses that are to be closed before the next commit
        self.finished: deque[Finished] = deque()  # for a stream to take
        self._unannounced: list[tuple[Record, Finished | None]] = []
        self.is_watched = bool(settings.listeners or settings.on_step or settings.streaming)
        self.is_read = self.durable or self.is_watched  # if not, nobody needs the records
        self._lock = RLock()  # listeners are called one at a time

    def __len__(self) -> int:
        return len(self.unsaved) or len(self._unannounced)

    def add(self, record: Record, finished: Finished | None = None, stored: Record | None = None) -> None:
        if self.durable:
            self.unsaved.append(stored or record)
        if self.is_watched:
            self._unannounced.append((record, finished))

    def add_stored(self, record: StepRecord) -> None:
        if self.is_watched:
            self._unannounced.append((record, None))

    def warn(self, node: str | None, path: Path, data: Json) -> None:
        event: EventRecord = {"type": "event", "event": "warning", "path": path, "data": data, "time": time()}
        if node is not None:
            event["node"] = node
        self.add(event)

    def commit(self) -> None:
        records, self.unsaved = self.unsaved, []
        if gone := self.withdrawn:
            self.withdrawn = set()
            self._journal.withdraw(gone)
            records = [each for each in records if each["type"] != "pause" or each["data"]["id"] not in gone]
        self._journal.commit(records)

    def announce_saved(self) -> None:
        entries, self._unannounced = self._unannounced, []
        for record, finished in entries:
            self.announce(record)
            if finished is None:
                continue
            if self._settings.streaming:
                self.finished.append(finished)
            if self._settings.on_step is not None:
                try:
                    self._settings.on_step(finished[0], finished[1])
                except Exception:
                    _log.exception("on_step raised an error. The run goes on.")

    def announce(self, record: Record) -> None:
        if not self._settings.listeners:
            return
        with self._lock:
            for event in events_of(record, self._settings.thread_id):
                for listener in self._settings.listeners:
                    try:
                        listener(event)
                    except Exception:
                        _log.exception(
                            "A listener raised an error on a %s event. The run goes on.", event.type
                        )
