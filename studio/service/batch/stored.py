"""Putting a batch in the store, so that it can be shown, continued and downloaded with no file at hand.

Every function here blocks on the database, but for `attended`.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from time import monotonic
from typing import cast
from uuid import uuid4

from studio.errors import Conflict, InputError, StoreError
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import digest
from studio.service.batch.rows import Row
from studio.store import batch_plans, batches, leases, stored_rows
from studio.store.database import Connection, Database
from studio.store.stored_rows import NewRow

MAX_CONCURRENCY = 256
MAX_NAME_LENGTH = 200

_LOOK_SECONDS = 0.25


@dataclass(frozen=True)
class NewBatch:
    name: str
    graph: str  # its path, as threads name it
    bundle: Bundle
    origin: str  # where its rows came from, in a few words
    columns: Sequence[str]
    rows: Sequence[Row]
    budget: Decimal | None = None
    concurrency: int = 4


class NameTaken(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(f'The name "{name}" is taken by another batch or its runs. Choose another.')


def check_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH or "/" in name or not name.isprintable():
        raise InputError(f'Give the batch a name of up to {MAX_NAME_LENGTH} characters, without "/".')


def check_concurrency(count: int) -> None:
    if not 1 <= count <= MAX_CONCURRENCY:
        raise InputError(f"Give a whole number of rows at a time, from 1 to {MAX_CONCURRENCY}.")


def free_name(database: Database, wanted: str) -> str:
    """That name, with a number after it if it is taken."""
    name, number = wanted, 1
    with database.read() as connection:
        while batch_plans.is_taken(connection, name):
            name = f"{wanted} {(number := number + 1)}"
    return name


def graph_columns(database: Database, bundle: Bundle) -> batch_plans.Changes:
    version = bundle.version(database.folder)
    return {"graphs": version.graphs, "version": version.digest}


def create(database: Database, new: NewBatch, lease: str) -> None:
    """Store a batch whose rows are all to run, under a server's lease. It never joins another."""
    check_name(new.name)
    check_concurrency(new.concurrency)
    rows, plan = [_new_row(new.name, row) for row in new.rows], _plan(database, new)
    with database.write() as connection:
        if batch_plans.is_taken(connection, new.name) or not batch_plans.add(connection, new.name, **plan):
            raise NameTaken(new.name)
        batches.register(connection, new.name)
        stored_rows.add(connection, new.name, rows)
        batch_plans.hold_files(connection, new.name, [row.input for row in new.rows if row.problem is None])
        stored_rows.ask(connection, new.name, "go")
        batch_plans.take(connection, new.name, lease, database.lease_seconds)


@contextmanager
def run_by_cli(database: Database, new: NewBatch) -> Iterator[str]:
    """Store a batch that this process runs by itself, over any of that name. Gives the lease.

    A server that was running it starts no more rows. The rows' files stay on the disk until each row starts.
    """
    rows, plan = [_new_row(new.name, row) for row in new.rows], _plan(database, new)
    batch_plans.held.add(lease := uuid4().hex)
    plan["from_cli"] = True
    with database.write() as connection:
        if not batch_plans.add(connection, new.name, **plan):
            before = batch_plans.require(connection, new.name, lock=True)
            if kept := _other_rows(connection, before, rows):
                plan["columns"] = list(dict.fromkeys([*new.columns, *(before.columns or ())]))
            plan["from_cli"], rows = before.from_cli, rows + kept
            batch_plans.change(connection, new.name, **plan)
            stored_rows.interrupt_halted(connection, new.name)
            stored_rows.clear(connection, new.name)
        stored_rows.add(connection, new.name, rows)
        batch_plans.take(connection, new.name, lease, database.lease_seconds, by_cli=True)
    try:
        yield lease
    finally:
        batch_plans.held.discard(lease)
        # A lease that is left ends with this process.
        with suppress(StoreError), database.write() as connection:
            if (now := batch_plans.find(connection, new.name, lock=True)) and now.lease == lease:
                batch_plans.release(connection, new.name)


async def attended(database: Database, name: str, lease: str, work: Callable[[], Awaitable[None]]) -> bool:
    """Do the work while keeping the lease. False if it was cut short, since a person stopped the batch."""

    def is_stopped(*, renew: bool) -> bool:
        with suppress(StoreError):  # the rows meet it too
            with database.write() if renew else database.read() as connection:
                if renew:
                    batch_plans.renew(connection, name, lease, database.lease_seconds)
                plan = batch_plans.find(connection, name)
            return plan is None or plan.stopped
        return False

    async def watch() -> None:
        renewed = monotonic()
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if is_due := monotonic() - renewed > database.lease_seconds / leases.RENEWALS:
                renewed = monotonic()
            if await asyncio.to_thread(is_stopped, renew=is_due):
                limit.reschedule(0)
                return

    watching = asyncio.create_task(watch())
    try:
        async with asyncio.timeout(None) as limit:
            await work()
    except TimeoutError:
        if not limit.expired():
            raise
    finally:
        watching.cancel()
    return not limit.expired()


def _plan(database: Database, new: NewBatch) -> batch_plans.Changes:
    return {
        "graph": new.graph,
        "folder": str(database.folder),
        "origin": new.origin,
        "columns": list(new.columns),
        "from_cli": False,
        "budget": new.budget,
        "concurrency": new.concurrency,
        **graph_columns(database, new.bundle),
    }


def _new_row(name: str, row: Row) -> NewRow:
    is_valid = row.problem is None
    return {
        "number": row.number,
        "line": row.line,
        "key": row.key,
        "thread": f"{name}/{row.key}" if is_valid else None,
        "cells": row.cells,
        "typed": row.typed or None,
        "input": row.input if is_valid else None,
        "input_digest": digest(row.input) if is_valid else None,
        "problem": row.problem,
        "on_disk": is_valid and bool(row.unstored),
    }


def _other_rows(connection: Connection, before: batch_plans.PlanRow, new: Sequence[NewRow]) -> list[NewRow]:
    """The rows that the new file lacks, and that have run or are stored nowhere else. They come last."""
    named, last = {row["thread"] for row in new}, max((row["number"] for row in new), default=0)
    kept = [
        each.row
        for each in stored_rows.standings(connection, before.name)
        if each.row.thread not in named
        and (each.thread_key is not None or (not before.from_cli and each.status == "unstarted"))
    ]
    return [
        cast(NewRow, {column: getattr(row, column) for column in NewRow.__annotations__} | {"number": number})
        for number, row in enumerate(kept, last + 1)
    ]
