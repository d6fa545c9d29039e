"""All that can be done to threads without running user code: the one path of the editor, the CLI and the API.

Every method blocks on the database. A thread that a method leaves `ready` still needs a driver.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, func, select

from studio.engine.channels import Channels
from studio.engine.events import Event, events_of
from studio.engine.progress import Progress
from studio.engine.records import Path, Record
from studio.engine.values import State, thaw
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.runtime import answers, controls, editing, starting, versions
from studio.runtime.answers import PauseEntry
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import NO_OPTIONS, Options, thread_name
from studio.runtime.queueing import NO_PROMISE, Promise
from studio.runtime.run import Pause, Run
from studio.runtime.trace.history import Step, history_of
from studio.store import leases, listing, rows
from studio.store.database import Database
from studio.store.listing import Filter, Summary
from studio.store.tables import PAUSES

_ALL = Filter()
_ASKED_BY_THE_GRAPH = PAUSES.c.kind != "step"


def run_of(connection: Connection, row: rows.ThreadRow, state: State, output: str | None) -> Run:
    plain = thaw(state)
    pending = answers.pending(connection, row.key)
    result = None if output is None else plain.get(output)
    return Run(row.id, leases.status_of(row), row.reason, plain, result, pending, row.detail, row.error)


def _bundle(graph: Graph | Bundle) -> Bundle:
    return graph if isinstance(graph, Bundle) else Bundle.checked(graph)


class Threads:
    def __init__(self, database: Database, queue: str | None = None, *, queued: bool = False) -> None:
        """What is started, resumed or answered is left to the Temporal workers of the `queue`, if given.

        With `queued`, it is stored as owed a driver by a server.
        """
        self.database, self.queue, self._promise = database, queue, Promise(queue, queued)

    def start(
        self,
        graph: Graph | Bundle,
        input: object = None,
        *,
        thread_id: str | None = None,
        once: bool = False,
        latest: bool = False,
        step: bool = False,
        source: str | None = None,
        channels: Channels | None = None,
        options: Options = NO_OPTIONS,
    ) -> str:
        """What `invoke` does short of driving: a new thread, another turn or a resume. Gives the id.

        A thread that exists keeps its version of the graph unless `latest`. `source` names a graph that is
        built in Python, as `file.py:name`. A runner's `channels` reduce a turn's input at once.
        """
        name = thread_name(thread_id)
        starting.start(
            self.database,
            _bundle(graph),
            input,
            name,
            options,
            once=once,
            latest=latest,
            step=step,
            source=source,
            channels=channels,
            promise=self._promise,
        )
        return name

    def resume(
        self,
        thread_id: str,
        *,
        latest: Graph | Bundle | None = None,
        passing: bool = True,
        step: bool | str = False,
        options: Options = NO_OPTIONS,
    ) -> None:
        """Go on, past the pending interrupts if `passing`. `step` runs one node: the first, or that pause's.

        The debugger (not `passing`) may do this while other branches still run.
        """
        if passing or latest or not controls.step_while_running(self.database, thread_id, step):
            starting.resume(
                self.database,
                thread_id,
                _bundle(latest) if latest else None,
                options,
                passing=passing,
                step=step,
                promise=self._promise,
            )

    def answer(
        self,
        thread_id: str,
        choice: object = None,
        *,
        value: object = None,
        pause: str | None = None,
        revision: int | None = None,
        updates: object = None,
        comment: str | None = None,
        by: str | None = None,
    ) -> Pause:
        return answers.answer(
            self.database,
            thread_id,
            choice,
            value=value,
            pause=pause,
            revision=revision,
            updates=updates,
            comment=comment,
            by=by,
            promise=self._promise,
        )

    def stop(self, thread_id: str) -> None:
        controls.stop(self.database, thread_id)

    def pause(self, thread_id: str) -> None:
        """Hold every branch before its next node."""
        controls.request(self.database, thread_id, NO_OPTIONS, hold=True)

    def set_options(self, thread_id: str, options: Options) -> None:
        """Breakpoints take effect at once, and limits when the thread is next driven."""
        controls.request(self.database, thread_id, options)

    def update_state(
        self,
        thread_id: str,
        updates: object,
        reduce: bool = False,
        *,
        within: Path = (),
        seen: Mapping[str, Json] | None = None,
    ) -> list[str]:
        """As `editing.update_state`, with the channels of the thread's own graph."""
        return editing.update_state(self.database, thread_id, updates, reduce, within=within, seen=seen)

    def fork(
        self,
        thread_id: str,
        step: int,
        updates: object = None,
        *,
        latest: Graph | None = None,
        new_id: str | None = None,
        within: Path = (),
        go_on: bool = False,
        options: Options = NO_OPTIONS,
    ) -> str:
        """Only with `go_on` is the fork left to a queue or a server, as a resumed thread is."""
        return editing.fork(
            self.database,
            thread_id,
            step,
            updates,
            bundle=_bundle(latest) if latest else None,
            new_id=new_id,
            within=within,
            options=options,
            promise=self._promise if go_on else NO_PROMISE,
        )

    def delete(self, thread_id: str, *, seen: Summary | None = None) -> None:
        editing.remove(self.database, thread_id, seen)

    def enforce_deadlines(self) -> list[str]:
        return answers.enforce_deadlines(self.database)

    def get(self, thread_id: str, channels: Channels | None = None) -> Run:
        """A runner's `channels` merge the branches that no run has yet put through their reducers."""
        answers.enforce_deadlines(self.database, thread_id)
        with self.database.read() as connection:
            row = rows.require(connection, thread_id)
            output = versions.stored(connection, row.version)[0]["graph"].get("output")
            return run_of(connection, row, versions.progress_of(connection, row).readable(channels), output)

    def summary(self, thread_id: str) -> Summary:
        with self.database.read() as connection:
            return listing.summary_of(rows.require(connection, thread_id))

    def summaries(self, wanted: Filter = _ALL, *, limit: int | None = None, offset: int = 0) -> list[Summary]:
        """Newest first."""
        return listing.summaries(self.database, wanted, limit, offset)

    def count(self, wanted: Filter = _ALL) -> int:
        return listing.count(self.database, wanted)

    def pending(self, thread_id: str) -> list[Pause]:
        with self.database.read() as connection:
            return answers.pending(connection, rows.require(connection, thread_id).key)

    def inbox(self, *, settled: bool = False, limit: int | None = None, offset: int = 0) -> list[PauseEntry]:
        """What waits for a person, oldest first; or past answers and expiries, newest first."""
        state = PAUSES.c.state.in_(("answered", "expired") if settled else ("open",))
        with self.database.read() as connection:
            return answers.entries(
                connection, state, _ASKED_BY_THE_GRAPH, newest=settled, limit=limit, offset=offset
            )

    def inbox_size(self) -> int:
        query = select(func.count()).where(PAUSES.c.state == "open", _ASKED_BY_THE_GRAPH)
        with self.database.read() as connection:
            return connection.scalar(query) or 0

    def graph(self, thread_id: str, version: str | None = None) -> Graph:
        """The version that the thread runs on, or an earlier one: with its subgraphs, without a layout."""
        with self.database.read() as connection:
            return versions.pinned(
                self.database, connection, rows.require(connection, thread_id), version
            ).nested()

    def progress(self, thread_id: str) -> Progress:
        with self.database.read() as connection:
            return versions.progress_of(connection, rows.require(connection, thread_id))

    def records(
        self, thread_id: str, *, after: int = 0, kinds: Iterable[str] | None = None, limit: int | None = None
    ) -> list[tuple[int, Record]]:
        with self.database.read() as connection:
            key = rows.require(connection, thread_id).key
            return list(rows.records(connection, key, after=after, kinds=kinds, limit=limit))

    def events(
        self, thread_id: str, *, after: int = 0, limit: int | None = None
    ) -> list[tuple[int, list[Event]]]:
        """The events of each record after the given sequence number."""
        return [
            (seq, events_of(record, thread_id))
            for seq, record in self.records(thread_id, after=after, limit=limit)
        ]

    def history(self, thread_id: str) -> list[Step]:
        return history_of([record for _, record in self.records(thread_id, kinds=rows.REPLAYED)])
