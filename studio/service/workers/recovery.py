"""Storing that runs have lost their workers, and finding the threads that are to get another."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic

from studio.errors import InputError, StoreError
from studio.runtime.crash_output import record_exit
from studio.service.worker_loop import log
from studio.store import lifecycle, listing, rows
from studio.store.database import Database

_SWEEP_SECONDS = 1.0


class Recovery:
    """With `resumes`, a crashed thread is queued again, until it has crashed too often."""

    def __init__(self, database: Database, resumes: bool) -> None:
        self._database, self._resumes = database, resumes
        self._unrecorded: dict[str, Callable[[], object]] = {}  # exits that the store did not take
        self._may_be_queued: set[str] = set()
        self._swept = 0.0

    def record(self, thread_id: str, pid: int, how: str, printed: str = "", *, unstarted: bool) -> None:
        """See `record_exit`."""
        record = partial(record_exit, self._database, thread_id, pid, how, printed, again=self._resumes)
        self._may_be_queued.add(thread_id)
        try:
            _log(record(unstarted=unstarted), how)
        except (StoreError, InputError) as error:
            logging.getLogger("studio").warning("%s", error)
            self._unrecorded[thread_id] = partial(record, unstarted=False)  # the store was at fault
        else:
            self._swept = 0.0

    def undriven(self, is_known: Callable[[str], bool]) -> list[str]:
        """The threads that wait for a worker, and that the pool does not know of."""
        if monotonic() - self._swept < _SWEEP_SECONDS:
            return []
        self._swept = monotonic()
        with suppress(StoreError, InputError):  # the feed tells of it
            for thread_id, record in list(self._unrecorded.items()):
                if not is_known(thread_id):  # or it has been resumed since
                    record()
                del self._unrecorded[thread_id]
            if self._resumes:
                self._resume_crashed(is_known)
            elif not self._may_be_queued:
                return []
            queued = listing.queued_for_server(self._database)
            if not self._resumes:  # an unattended server also takes what another one has queued and left
                queued = [each for each in queued if each in self._may_be_queued]
            self._may_be_queued.clear()
            return [each for each in queued if not is_known(each)]
        return []

    def _resume_crashed(self, is_known: Callable[[str], bool]) -> None:
        """Those of a server that was killed, or of any other process."""
        for thread_id in listing.crashed(self._database, is_known):
            with self._database.write() as connection:
                row = rows.find(connection, thread_id, lock=True) and lifecycle.lock(connection, thread_id)
                if row and lifecycle.may("retry", row) and row.lost_workers < lifecycle.MAX_CRASHES:
                    _log(lifecycle.retry(connection, row), "Its process had died")


def _log(row: rows.ThreadRow | None, how: str) -> None:
    if row is not None:
        fate = f"crashed: {how}. It is resumed." if row.phase == "queued" else f"{row.phase}: {row.detail}"
        log.info("%s (%s): %s", row.id, row.graph, " ".join(fate.split()))
