"""What a change to a thread asks of its caller. It asks in the transaction, with the thread locked."""

from __future__ import annotations

from decimal import Decimal
from typing import Literal, Protocol

from studio.errors import Conflict, Forbidden, InputError
from studio.runtime import answers, versions
from studio.runtime.bundle import Bundle
from studio.runtime.run import Pause
from studio.store import pauses, rows
from studio.store.database import Connection, Database

_Action = Literal["answer", "continue", "change"]


class Caller(Protocol):
    """`service.rights.Caller`, which decides. A program that holds the database itself needs none."""

    @property
    def name(self) -> str | None: ...

    def may(
        self, action: _Action, graph: str | None = None, owner: str | None = None, pause: str | None = None
    ) -> bool: ...

    def require(
        self, action: _Action, graph: str | None = None, owner: str | None = None, pause: str | None = None
    ) -> None: ...


def name_of(caller: Caller | None) -> str | None:
    return None if caller is None else caller.name


def to_start(caller: Caller | None, thread_id: str, bundle: Bundle, given: rows.Changes) -> None:
    if caller is None or caller.may("change"):
        return
    if thread_id.endswith(rows.DELETED):  # which would open the costs of a deleted thread
        raise InputError(f'A thread\'s id cannot end in "{rows.DELETED}".')
    _keep_limits(bundle, given, None, None)


def to_continue(caller: Caller | None, row: rows.ThreadRow, path: str | None = None) -> None:
    """`path` is the graph that the caller takes the thread to be of."""
    if caller is None or caller.may("change"):
        return
    caller.require("continue", row.graph, row.owner)
    if path not in (None, row.graph):
        raise Conflict(f'Thread "{row.id}" belongs to {row.graph}, not to {path}.')


def to_set_limits(
    caller: Caller | None,
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    given: rows.Changes,
) -> None:
    if caller is not None and not caller.may("change") and given.keys() & {"budget", "max_iterations"}:
        _keep_limits(versions.pinned(database, connection, row), given, row.budget, row.max_iterations)


def to_pass(caller: Caller | None, connection: Connection, row: rows.ThreadRow) -> None:
    """Going on past an interrupt approves it."""
    if caller is None or caller.may("answer", row.graph):
        return
    if row.phase == "paused" and pauses.open_of_kind(connection, row.key, "interrupt"):
        raise Forbidden(
            f'Thread "{row.id}" waits for a person at an interrupt, and this token may not answer. '
            "It goes on by itself once someone has."
        )


def to_answer(caller: Caller | None, connection: Connection, row: rows.ThreadRow, pause: str | None) -> Pause:
    """The one open pause that is meant. Only who may change threads answers what is not in the inbox."""
    if caller is not None:
        caller.require("answer", row.graph, pause=pause)
        if row.experiment is not None or row.trial is not None:
            caller.require("change")
    asked = answers.chosen(connection, row, pause)
    if caller is not None and not pauses.is_for_people(connection, asked.id):
        caller.require("change")
    return asked


def _keep_limits(bundle: Bundle, given: rows.Changes, budget: Decimal | None, iterations: int | None) -> None:
    if budget is None and (written := bundle.graphs[0].budget) is not None:
        budget = Decimal(str(written))
    # A thread's own limit holds in each of its subgraphs too.
    iterations = iterations or min(graph.max_iterations for graph in bundle.graphs)
    for name, limit, wanted in (
        ("budget", budget, given.get("budget")),
        ("max_iterations", iterations, given.get("max_iterations")),
    ):
        if limit is not None and wanted is not None and wanted > limit:
            raise Forbidden(f"This token may not raise {name} above {limit}.")
