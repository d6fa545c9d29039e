"""Who sends when: a server or a worker for as long as it runs, and a command or a script once."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from functools import partial
from time import monotonic

from studio.engine.background import wait_for
from studio.engine.store_calls import store_call
from studio.errors import InputError, NotFound, StoreError
from studio.runtime.notify.failures import not_delivered
from studio.runtime.notify.sender import Sender
from studio.store import lifecycle, listing
from studio.store.database import Database
from studio.store.outbox import Claim, Scope

SECONDS = 15  # for one attempt of a server's
BRIEF_SECONDS = 3  # for one of a command's

_FOR_A_BATCH = 10  # times as long as a command spends on a thread's
_POLL_SECONDS = 0.5
_SWEEP_SECONDS = 3
_GOODBYE_SECONDS = 1


async def keep_sending(database: Database) -> None:
    """Deliver all of the store's notifications, until cancelled."""
    sender, swept = Sender(database, Scope(), SECONDS, _log_failure), monotonic()
    try:
        while True:
            with suppress(StoreError, InputError):  # whoever hands out the runs tells of it
                if monotonic() - swept > _SWEEP_SECONDS:
                    swept = monotonic()
                    await store_call(partial(_store_crashes, database))
                await sender.start_due()
            await (sender.until_one_ends if sender.attempts else asyncio.sleep)(_POLL_SECONDS)
    finally:
        if sender.attempts:  # One that is cut short is sent again.
            for late in (await asyncio.wait([*sender.attempts], timeout=_GOODBYE_SECONDS))[1]:
                late.cancel()


def _store_crashes(database: Database) -> None:
    """A dead driver stores nothing, and it may be long before anybody changes its thread."""
    for thread_id in listing.lost_and_notifying(database):
        with suppress(NotFound), database.write() as connection:
            lifecycle.lock(connection, thread_id)


def _log_failure(claim: Claim, error: str, is_last: bool) -> None:
    fate = "It is given up. `studio notify THREAD` tries again." if is_last else "It will be tried again."
    what = not_delivered(claim.row.event, error)
    logging.getLogger("studio").warning("%s: %s %s", claim.thread.id, what, fate)


def send_once(database: Database, scope: Scope, *, is_brief: bool = True) -> list[str]:
    """Try those that are due, for a limited time. A receiver that fails gets no more. Gives warnings."""
    each = BRIEF_SECONDS if is_brief else SECONDS
    seconds = each if scope.batch is None else each * _FOR_A_BATCH
    warnings: list[str] = []

    def on_failure(claim: Claim, error: str, is_last: bool) -> None:
        if claim.row.receiver not in sender.passed_over:
            fate = "It is given up." if is_last else "A server tries it again, when one runs."
            warnings.append(f"{not_delivered(claim.row.event, error)} {fate}")
        sender.passed_over.add(claim.row.receiver)

    async def send() -> None:
        deadline = monotonic() + seconds
        await sender.start_due()
        while sender.attempts:
            await sender.until_one_ends()
            if monotonic() < deadline:
                await sender.start_due()
        left = await store_call(sender.receivers_due)
        if left and monotonic() >= deadline:
            warnings.append("Time ran out for some notifications. A server sends them, when one runs.")

    sender = Sender(database, scope, each, on_failure)
    try:
        if sender.receivers_due():
            wait_for(send())
    except (StoreError, RuntimeError) as error:  # the latter if no thread can start, as when Python exits
        warnings.append(f"The notifications were not sent. {error}")
    return warnings
