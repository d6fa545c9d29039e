"""Starting, stopping and deleting a stored batch's rows. Every function here blocks on the database.

A wish for a row is granted in the transaction that queues its thread, under the lock of the batch's plan. So
however many processes try, and whenever one dies, no row starts twice and none is forgotten.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from studio.engine.execution import STOPPED
from studio.errors import Conflict, StoreError, StudioError
from studio.graph.fields import Json
from studio.graph.file_values import files_in
from studio.graph.python.usage import uses_python
from studio.runtime import starting, versions
from studio.runtime.bundle import Bundle, Version
from studio.runtime.inputs import Options, thread_name
from studio.service.batch.ages import code_digests
from studio.store import (
    batch_plans,
    batch_rows,
    batches,
    file_uses,
    files,
    lifecycle,
    listing,
    removal,
    rows,
    stored_rows,
)
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection, Database
from studio.store.lifecycle import Assignment
from studio.store.listing import Filter
from studio.store.stored_rows import Standing, StoredRow

_NOT_STORED = (
    'The file "{}" is not in the store. To run its row, use `studio batch`, which reads it from the disk.'
)
_MOST_AT_ONCE = 32  # rows in one transaction, which holds other writers up


class Pinned(Bundle):
    """A batch's own copy of its graph. Its rows are all given this very version."""

    def __init__(self, stored: list[dict[str, Json]], folder: Path) -> None:
        bundle = Bundle.unpinned(stored, folder)
        super().__init__(bundle.graphs, bundle.children)
        self.stored, self.has_python = Version(stored), any(map(uses_python, bundle.graphs))

    def version(self, folder: Path) -> Version:
        return self.stored


@dataclass(frozen=True)
class Start:
    """What a row's thread begins with, besides its input."""

    graph: Pinned
    source: str
    code: dict[str, str]
    changes: rows.Changes


class Course:
    """How a batch's rows are started. It lasts for as long as a process runs the batch on one graph."""

    def __init__(self, database: Database, graph: Pinned) -> None:
        self.database, self.graph, self.has_python = database, graph, graph.has_python
        self.code: dict[str, str] = {}

    def prepare(self, plan: PlanRow) -> None:
        """Rows are about to start. This is the time to read files, since no transaction is open."""
        self.code = code_digests(self.graph, plan.graph, self.database.folder)

    def start_of(self, plan: PlanRow, row: StoredRow) -> Start:
        return Start(self.graph, plan.graph, self.code, {})

    def note_granted(self, connection: Connection, asked: Sequence[StoredRow]) -> None:
        """These rows have had their turn."""

    def end(self, connection: Connection, plan: PlanRow) -> None:
        """No row runs, and none can start."""
        batch_plans.release(connection, plan.name)


@dataclass
class Advance:
    """What one look at a batch has come to."""

    queued: list[str] = field(default_factory=list)  # threads, which need handing over
    has_more: bool = False  # there is room for further rows at once
    is_idle: bool = False  # no row runs, and none can start


def is_over_budget(connection: Connection, plan: PlanRow) -> bool:
    return batches.is_spent(connection, plan.name, plan.budget)


def advance(assignment: Assignment, seen: PlanRow, course: Course, most: int) -> Advance:
    """Queue rows until `most` are under way, or end the course if nothing more can run."""
    done, name, database = Advance(), seen.name, course.database
    with database.read() as connection:  # it mostly has to wait, and a read holds nobody up
        if not _has_work(connection, batch_plans.find(connection, name), most):
            return done
    course.prepare(seen)
    with database.write() as connection:
        plan = batch_plans.find(connection, name, lock=True)
        if plan is None or (plan.lease, plan.version) != (seen.lease, course.graph.stored.digest):
            return done
        going = len(stored_rows.active(connection, name))
        room = 0 if is_over_budget(connection, plan) else max(0, most - going)
        asked = stored_rows.asked(connection, name, min(room, _MOST_AT_ONCE))
        granting = _Granting(database, connection, assignment, plan, course)
        done.queued = [str(row.thread) for row in asked if granting.grant(row)]
        done.has_more, done.is_idle = bool(asked) and len(done.queued) < room, not going and not asked
        course.note_granted(connection, asked)
        if done.is_idle:
            stored_rows.drop_wishes(connection, name)
            course.end(connection, plan)
        elif len(done.queued) < len(asked):
            batch_plans.change(connection, name)  # no thread tells of these
    return done


def _has_work(connection: Connection, plan: PlanRow | None, most: int) -> bool:
    if plan is None or (going := len(stored_rows.active(connection, plan.name))) >= most:
        return False
    return not going or (
        bool(stored_rows.asked(connection, plan.name, 1)) and not is_over_budget(connection, plan)
    )


@dataclass(frozen=True)
class _Granting:
    database: Database
    connection: Connection
    assignment: Assignment
    plan: PlanRow
    course: Course

    def grant(self, row: StoredRow) -> bool:
        """False if the row needs no run after all, or cannot have one. Then it notes why."""
        changes = Options(batch=self.plan.name, batch_budget=self.plan.budget).checked()
        try:  # each refusal comes before anything is written
            is_new = rows.find(self.connection, thread_name(row.thread), lock=True) is None
            is_queued = self._start(row, changes) if is_new else self._resume(row, changes)
        except StoreError:
            raise
        except StudioError as error:
            stored_rows.change(self.connection, row, wish=None, refusal=str(error))
            return False
        stored_rows.change(self.connection, row, wish=None, refusal=None, halted=False, pruned=False)
        return is_queued

    def _start(self, row: StoredRow, changes: rows.Changes) -> bool:
        if row.input_digest is None:
            raise Conflict("Its input was not stored with the batch. Use `studio batch` to run it.")
        _check_files(self.connection, row)
        start = self.course.start_of(self.plan, row)
        changes = {**changes, **start.changes, "input_digest": row.input_digest}
        where = self.database, self.connection, str(row.thread)
        return starting.new_thread(
            *where, start.graph, row.input, start.source, self.assignment, changes, start.code
        )

    def _resume(self, row: StoredRow, changes: rows.Changes) -> bool:
        """It may have been run from elsewhere since it was asked for, and have met a person's decision."""
        thread = lifecycle.lock(self.connection, str(row.thread))
        resumed = (*stored_rows.STOPS_RESUMED, *([STOPPED.reason] if row.halted else []))
        was_cut_short = thread.phase == "stopped" and thread.reason in resumed
        if not (was_cut_short or thread.phase in ("failed" if row.wish == "retry" else "ready", "crashed")):
            return False
        if row.wish == "retry" or thread.source == "python":
            thread = versions.adopt(self.database, self.connection, thread, self.course.graph)
        starting.make_ready(self.connection, thread, self.assignment, changes, passing=False, step=False)
        return True


def _check_files(connection: Connection, row: StoredRow) -> None:
    for file in files_in(row.input):
        file_uses.keep_all(connection)
        if file_uses.size_of(connection, file["sha256"]) is None:
            raise Conflict(_NOT_STORED.format(file["name"]))


def restart(connection: Connection, name: str, chosen: Callable[[Standing], bool]) -> None:
    """Ask for these rows to start anew, all or none. Their threads are kept as `NAME/KEY (replaced N)`."""
    locked = batch_rows.lock(connection, name)
    idle = {thread.key: thread for thread in locked if thread.phase in lifecycle.RESTING}
    found = [
        each
        for each in stored_rows.standings(connection, name)
        if each.row.input_digest is not None and chosen(each)
        if each.thread_key is None or each.thread_key in idle
    ]
    for each in found:
        _check_files(connection, each.row)
    batch_rows.set_aside(connection, name, [idle[each.thread_key] for each in found if each.thread_key])
    stored_rows.ask_afresh(connection, name, [each.row.number for each in found])


def stop(database: Database, name: str) -> list[str]:
    """Start no more rows, and ask those under way to stop. Gives their threads."""
    with database.write() as connection:
        plan = batch_plans.require(connection, name, lock=True)
        # `studio batch` interrupts the rows in its own process, so that the same command goes on with them.
        own = (plan.holder["machine"], plan.holder["pid"]) if plan.lease else None
        halted = []
        for seen in sorted(stored_rows.active(connection, name), key=lambda thread: thread.key):
            thread = lifecycle.lock(connection, seen.id)
            driver = thread.holder and (thread.holder["machine"], thread.holder["pid"])
            if thread.phase in ("queued", "running") and (own is None or driver != own):
                halted.append(lifecycle.stop(connection, thread).id)
        stored_rows.halt(connection, name, halted)
        stored_rows.drop_wishes(connection, name)
        batch_plans.release(connection, name)
        batch_plans.change(connection, name, stopped=True)
    return halted


def adopt(database: Database, name: str, lease: str) -> None:
    """Take on a batch whose process has died."""
    with database.write() as connection:
        plan = batch_plans.find(connection, name, lock=True)
        if plan and plan.lease and not batch_plans.is_attended(plan):
            batch_plans.take(connection, name, lease, database.lease_seconds)


def delete(
    database: Database, name: str, created: float, also: Callable[[Connection], None] = lambda _: None
) -> None:
    """Delete the batch that was made at that time, with its threads, and let its files go.

    The threads go first, a few at a time. If this is cut short, the batch is still there to be deleted.
    `also` deletes what goes with the batch, in the last transaction.
    """
    with database.write() as connection:
        if not _may_delete(connection, name, created):
            return
        stored_rows.drop_wishes(connection, name)
        batch_plans.release(connection, name)
    list(removal.delete_unchanged(database, listing.summaries(database, Filter(batch=name), None, 0)))
    with database.write() as connection:
        if _may_delete(connection, name, created):
            if batches.threads(connection, name):
                raise Conflict(f'Some rows of "{name}" changed while it was being deleted. Delete it again.')
            batch_plans.remove(connection, name)
            also(connection)
    files.sweep(database)


def _may_delete(connection: Connection, name: str, created: float) -> bool:
    if (plan := batch_plans.find(connection, name, lock=True)) is None:
        return False
    if abs(plan.created - created) > 0.5:  # a shared clock's times are not exact
        raise Conflict(f'"{name}" is now the name of a newer batch, which was not deleted.')
    if batch_plans.is_attended(plan) or stored_rows.active(connection, name):
        raise Conflict(f'The batch "{name}" is running. Stop it first.')
    return True
