"""Every change that a person or a program can make to a thread, short of driving it.

Each method is one transaction, blocks on the database and runs no user code. A thread that it leaves ready
still needs a driver. Each `pathlib.Path` in an input, an answer or an edit is first stored as a file.
A method that is given a `caller` holds it to its rights.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from studio.engine.channels import Channels
from studio.engine.inline_files import conversations_of, with_stored_files
from studio.engine.records import Path
from studio.errors import InputError, StoreError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.runtime import answers, budgets, editing, permission, signalling, starting, unfinished, versions
from studio.runtime.bundle import Bundle
from studio.runtime.giving import Giving
from studio.runtime.inputs import (
    NO_OPTIONS,
    IfUnfinished,
    Options,
    as_values,
    check_if_unfinished,
    digest,
    thread_name,
)
from studio.runtime.permission import Caller, name_of
from studio.runtime.reading import ThreadReader
from studio.runtime.run import Pause
from studio.store import files, leases, lifecycle, rows, signals
from studio.store.database import Connection, Database
from studio.store.lifecycle import DRIVEN, UNASSIGNED, Assignment


def _bundle(graph: Graph | Bundle) -> Bundle:
    return graph if isinstance(graph, Bundle) else Bundle.checked(graph)


class Threads(ThreadReader):
    """The `assignment` says who will drive the threads that are started, resumed or answered here."""

    def __init__(self, database: Database, assignment: Assignment = UNASSIGNED) -> None:
        super().__init__(database)
        self.assignment = assignment

    def start(
        self,
        graph: Graph | Bundle,
        input: object = None,
        *,
        thread_id: str | None = None,
        once: bool = False,
        if_unfinished: IfUnfinished = "refuse",
        seen: int | None = None,
        latest: bool = False,
        step: bool = False,
        source: str | None = None,
        channels: Channels | None = None,
        options: Options = NO_OPTIONS,
        code: dict[str, str] | None = None,
        caller: Caller | None = None,
        claim: Callable[[Connection], None] | None = None,
    ) -> str:
        """Begin a new thread, another turn or a resume, as `invoke` does. Gives the thread's id.

        A thread that exists keeps its version of the graph unless `latest`. `source` is the graph's path,
        such as `file.py:name`. A runner's `channels` put a turn's input through their reducers at once.
        `seen` is the last record that a person was shown. If the thread has gone on, that is a `Conflict`.
        `code` has digests of Python files, which a new thread keeps so that a change can be told.
        `claim` is called first in the transaction. What it stores stands or falls with the thread.
        """
        check_if_unfinished(if_unfinished, once)
        name, bundle, database = thread_name(thread_id), _bundle(graph), self.database
        changes = options.checked()
        bundle.version(database.folder)  # worked out before the transaction, which holds other writers up
        with Giving(database, name_of(caller)) as giving, ExitStack() as stack:
            values = with_stored_files(
                as_values(input, "The input"), conversations_of(bundle.graphs[0]), giving
            )
            fingerprint = digest(values := giving.take(values))
            connection = stack.enter_context(giving.write(name))
            if claim is not None:
                claim(connection)
            first: rows.Changes = {**changes, "input_digest": fingerprint, "hold": step, "step": step}
            first |= {"owner": caller.name if caller else options.owner, "via": options.via}
            if (found := rows.find(connection, name, lock=caller is not None)) is None:
                permission.to_start(caller, name, bundle, changes)
                if starting.new_thread(
                    database, connection, name, bundle, values, source, self.assignment, first, code
                ):
                    return name
            if caller is not None:  # first, since any other refusal would tell of another's thread
                found = found or rows.require(connection, name, lock=True)
                permission.to_continue(caller, found, starting.source_of(bundle, source, database.folder)[1])
                permission.to_set_limits(caller, database, connection, found, changes)
            row = (lifecycle.lock if values else lifecycle.lock_idle)(connection, name)
            if seen is not None:
                unfinished.check_seen(connection, row, seen)
            if (is_new_turn := row.phase == "completed") and (once or not values):
                return name
            if values and not is_new_turn:
                if if_unfinished == "queue":
                    unfinished.queue(database, connection, row, values, channels, options.pins is not None)
                    rows.change(connection, row.key, **changes)
                    if row.phase == "crashed":  # nobody chose to halt it
                        lifecycle.resume(connection, row, self.assignment, pins=options.pins)
                    return name
                is_new_turn = if_unfinished == "discard"
                if row.phase in DRIVEN or not (is_new_turn or fingerprint == row.input_digest):
                    raise unfinished.refusal(row)
                if is_new_turn:
                    unfinished.discard(connection, row)
            if latest:
                row = versions.adopt(database, connection, row, bundle)
            budgets.refuse_spent(connection, row, changes.get("budget"))
            if is_new_turn:
                signals.drop_kept(connection, row.key)
                if row.recordings and "recordings" not in changes:  # an eval's case goes on as any thread
                    changes["recordings"] = changes["experiment"] = None
                changes["input_digest"] = fingerprint
                changes["turn_input"] = starting.next_turn(database, connection, row, values, channels)
            if not values:
                permission.to_pass(caller, connection, row)
            starting.make_ready(
                connection, row, self.assignment, changes, passing=not values, step=step, by=name_of(caller)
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
        caller: Caller | None = None,
    ) -> None:
        """Go on, past the pending interrupts if `passing`. `step` runs one node: the first, or that pause's.

        The debugger (not `passing`) may do this while other branches still run.
        """
        bundle, changes = _bundle(latest) if latest else None, options.checked()
        with self._changing(thread_id, caller, idle=passing or bundle is not None) as (connection, row):
            permission.to_set_limits(caller, self.database, connection, row, changes)
            if passing:
                permission.to_pass(caller, connection, row)
            if row.phase in DRIVEN:
                starting.release_steps(connection, row, step)
                rows.change(connection, row.key, hold=bool(step), pins=options.pins)
            elif row.phase != "completed":
                if bundle is not None:
                    row = versions.adopt(self.database, connection, row, bundle)
                if options.batch is None:  # a batch reports such a row as stopped, like any other
                    budgets.refuse_spent(connection, row, changes.get("budget"))
                starting.make_ready(
                    connection, row, self.assignment, changes, passing=passing, step=step, by=name_of(caller)
                )

    def budget(self, thread_id: str, latest: Bundle | None = None) -> budgets.Budget:
        with self.database.read() as connection:
            return budgets.budget_of(connection, rows.require(connection, thread_id), latest)

    def check_budget(self, thread_id: str, options: Options) -> None:
        """Refuse as `resume` would, for a caller that changes the thread first."""
        with self.database.read() as connection:
            if (row := rows.require(connection, thread_id)).phase != "completed":
                budgets.refuse_spent(connection, row, options.checked().get("budget"))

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
        pins: list[Json] | None = None,
        caller: Caller | None = None,
    ) -> Pause:
        """Answer a pause, once. A driver picks the answer up, and an idle thread is made ready.

        The thread goes on with `pins`, as in `Options`. A `caller` with a name signs in the place of `by`.
        """
        if not all(text is None or isinstance(text, str) for text in (comment, by, pause)):
            raise InputError("An answer's comment, its `by` and the pause's id are text.")
        if revision is not None and type(revision) is not int:
            raise InputError(f"The revision is {revision!r:.80}. Give the whole number that the pause has.")
        answers.enforce_deadlines(self.database, thread_id)
        name = name_of(caller)
        with Giving(self.database, name) as giving, ExitStack() as stack:
            choice, value, updates = map(giving.take, (choice, value, updates))
            connection = stack.enter_context(giving.write(thread_id))
            row = rows.require(connection, thread_id, lock=True)
            asked = permission.to_answer(caller, connection, row, pause)
            answers.check_revision(row.id, asked, revision)
            picked, value = answers.checked_reply(asked, choice, value)
            edits = answers.checked_edits(
                self.database, connection, row, asked, as_values(updates, "The answer's updates")
            )
            given = answers.signed(picked, name or by, value=value, updates=edits, comment=comment)
            answers.give(connection, row, asked, given)
            if (now := lifecycle.lock(connection, row.id)).phase in DRIVEN or row.phase == "stopping":
                rows.change(connection, row.key, pins=pins)
            else:
                lifecycle.resume(connection, now, self.assignment, pins=pins)
        leases.nudge(row.lease)
        return asked

    def signal(
        self,
        thread_id: str,
        name: str,
        value: object = None,
        *,
        key: str | None = None,
        pause: str | None = None,
        pins: list[Json] | None = None,
        caller: Caller | None = None,
    ) -> signalling.Delivery:
        """Give a signal to the oldest wait for it, or keep it for the next. One `key` counts once.

        With `pause`, it is for that wait or for none.
        """
        answers.enforce_deadlines(self.database, thread_id)
        with Giving(self.database) as giving:
            value = giving.take(value)
            with giving.write(thread_id) as connection:
                row, by = lifecycle.lock(connection, thread_id), name_of(caller)
                if caller is not None:
                    permission.to_continue(caller, row)
                bundle = versions.pinned(self.database, connection, row)
                delivery = signalling.send(connection, row, bundle, name, value, key, by, pause)
                if delivery == "delivered":
                    signalling.wake(connection, row, self.assignment, pins)
        leases.nudge(row.lease)
        return delivery

    def skip_wait(
        self, thread_id: str, pause: str, *, times_out: bool = False, pins: list[Json] | None = None
    ) -> None:
        """End a timer now, or go on without a signal. With `times_out`, do as if its deadline had passed."""
        with self._changing(thread_id) as (connection, row):
            signalling.skip(connection, row, pause, times_out)
            signalling.wake(connection, row, self.assignment, pins)

    def stop(self, thread_id: str, caller: Caller | None = None) -> None:
        """A running thread stops after its current nodes. Any other that could go on is stopped at once."""
        with self._changing(thread_id, caller) as (connection, row):
            lifecycle.stop(connection, row)

    def pause(self, thread_id: str, hold: bool = True) -> None:
        """Hold every branch before its next node, or cease to."""
        with self._changing(thread_id) as (connection, row):
            rows.change(connection, row.key, hold=hold)

    def set_options(self, thread_id: str, options: Options) -> None:
        """Breakpoints take effect at once, and limits when the thread is next driven."""
        with self._changing(thread_id) as (connection, row):
            rows.change(connection, row.key, **options.checked())

    def update_state(
        self,
        thread_id: str,
        updates: object,
        reduce: bool = False,
        *,
        channels: Channels | None = None,
        within: Path = (),
        seen: Mapping[str, Json] | None = None,
        more: Sequence[editing.Edit] = (),
    ) -> list[str]:
        """Edit an idle thread's state. Gives the ids of the pauses that now show something else.

        `channels` are those of a runner's own graph, with its reducers; else the pinned graph's serve.
        `within` is the path of a subgraph call or a map item, whose own values are then the ones edited.
        `seen` are the values that the editor showed: a channel that holds another by now is not overwritten.
        `more` are edits of other parts. All are saved, or none.
        """
        with self._editing(thread_id, [editing.Edit(updates, within, seen), *more]) as (connection, edits):
            row = lifecycle.lock_idle(connection, thread_id)
            return editing.edit(self.database, connection, row, edits, reduce, channels)

    def fork(
        self,
        thread_id: str,
        step: int,
        updates: object = None,
        *,
        latest: Graph | None = None,
        channels: Channels | None = None,
        new_id: str | None = None,
        within: Path = (),
        more: Sequence[editing.Edit] = (),
        go_on: bool = False,
        options: Options = NO_OPTIONS,
    ) -> str:
        """Make a new thread from the steps up to `step`. Only with `go_on` is it assigned a driver."""
        bundle, name = _bundle(latest) if latest else None, thread_name(new_id)
        assignment = self.assignment if go_on else UNASSIGNED
        given = [each for each in (editing.Edit(updates, within), *more) if each.updates]
        with self._editing(name, given) as (connection, edits):
            row = editing.copy(
                connection, thread_id, step, name, options.checked() | {"owner": options.owner}
            )
            if bundle is not None:
                row = versions.adopt(self.database, connection, row, bundle)
            if edits:
                editing.edit(self.database, connection, row, edits, False, channels)
            lifecycle.resume(connection, row, assignment, pins=options.pins)
        return name

    def delete(self, thread_id: str) -> None:
        """Delete an idle thread."""
        with self.database.write() as connection:
            rows.remove(connection, [lifecycle.lock_idle(connection, thread_id)])
        with suppress(StoreError):  # The thread is gone, and the next sweep removes its files.
            files.sweep(self.database)

    def enqueue(self, thread_id: str) -> bool:
        """Queue a thread that is ready for the server or for Temporal. False if they cannot have it."""
        with self.database.read() as connection:  # it mostly is queued already, and a read waits for nobody
            row = rows.find(connection, thread_id)
        if row and row.runnable and (row.phase, row.queue) == ("queued", self.assignment.queue):
            return True
        with self.database.write() as connection:
            row = rows.find(connection, thread_id, lock=True)
            return row is not None and lifecycle.enqueue(connection, row, self.assignment.queue)

    def enforce_deadlines(self) -> list[str]:
        return answers.enforce_deadlines(self.database)

    @contextmanager
    def _editing(
        self, thread_id: str, given: list[editing.Edit]
    ) -> Iterator[tuple[Connection, list[editing.Edit]]]:
        with Giving(self.database) as giving:
            edits = [each._replace(updates=giving.take(each.updates)) for each in given]
            with giving.write(thread_id) as connection:
                yield connection, edits

    @contextmanager
    def _changing(
        self, thread_id: str, caller: Caller | None = None, *, idle: bool = False
    ) -> Iterator[tuple[Connection, rows.ThreadRow]]:
        with self.database.write() as connection:
            if caller is not None:
                permission.to_continue(caller, rows.require(connection, thread_id, lock=True))
            row = (lifecycle.lock_idle if idle else lifecycle.lock)(connection, thread_id)
            yield connection, row
        leases.nudge(row.lease)
