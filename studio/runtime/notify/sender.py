"""Claiming the notifications that are due, making an attempt at each, and storing how it went."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from studio.agents.loading import aload
from studio.engine.store_calls import store_call
from studio.errors import StoreError, StudioError
from studio.store import outbox
from studio.store.database import Database
from studio.store.outbox import Claim, Scope

MAX_ATTEMPTS = 35  # which take about a day
LONGEST_WAIT = 3600
LONGEST_RETRY_AFTER = 86_400
AT_ONCE = 4  # for each receiver

_GONE = 410
_HEAD_START = 2.0  # seconds, which other processes get on a receiver that this one did not reach

T = TypeVar("T")
OnFailure = Callable[[Claim, str, bool], None]  # hears the error, and whether it is given up


class Sender:
    """Each receiver has attempts of its own, so that a slow one holds up no other."""

    def __init__(self, database: Database, scope: Scope, seconds: float, on_failure: OnFailure) -> None:
        self._database, self._scope, self._seconds, self._on_failure = database, scope, seconds, on_failure
        self.attempts: dict[asyncio.Task[None], str] = {}  # each with its receiver
        self.passed_over: set[str] = set()
        self._unreached: set[str] = set()  # perhaps for lack of a variable that another process has

    def receivers_due(self) -> set[str]:
        with self._database.read() as connection:
            return set(outbox.receivers_due(connection, self._scope)) - self.passed_over

    async def start_due(self) -> None:
        for receiver in await store_call(self.receivers_due):
            if (room := AT_ONCE - [*self.attempts.values()].count(receiver)) > 0:
                lease = self._database.lease_seconds
                late = _HEAD_START if receiver in self._unreached else 0
                for claim in await self._write(outbox.claim, receiver, self._scope, room, lease, late):
                    task = asyncio.create_task(self._attempt(claim))
                    self.attempts[task] = receiver
                    task.add_done_callback(self.attempts.pop)

    async def until_one_ends(self, seconds: float | None = None) -> None:
        await asyncio.wait([*self.attempts], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def _attempt(self, claim: Claim) -> None:
        renewing = asyncio.create_task(self._keep(claim))
        try:
            with suppress(StoreError):  # Its lease runs out, and it is tried again.
                if (error := await self._post(claim)) is None:
                    self._unreached.discard(claim.row.receiver)
                    await self._write(outbox.remove, claim.row.id)
                else:
                    await self._note(claim, error)
        finally:
            renewing.cancel()

    async def _keep(self, claim: Claim) -> None:
        while True:
            await asyncio.sleep(self._database.lease_seconds / 3)
            with suppress(StoreError):
                await self._write(outbox.renew, claim, self._database.lease_seconds)

    async def _post(self, claim: Claim) -> Exception | None:
        try:
            await aload(load_client)
            from studio.runtime.notify.contents import contents_of
            from studio.runtime.notify.request import post

            await post(await store_call(partial(contents_of, self._database, claim)), self._seconds)
        except StoreError:
            raise
        except Exception as error:
            return error
        return None

    async def _note(self, claim: Claim, error: Exception) -> None:
        if getattr(error, "status", None) is None:
            self._unreached.add(claim.row.receiver)
        # The text of an error that is not ours could quote the url.
        cause = error if isinstance(error, StudioError) else f"It could not be sent ({type(error).__name__})."
        said, wait = f"Entry {claim.row.entry + 1} of notify: {cause}", _wait(claim.row.attempts + 1, error)
        if await self._write(outbox.note_failure, claim, said, wait):
            self._on_failure(claim, said, wait is None)

    async def _write(self, change: Callable[..., T], *arguments: Any) -> T:
        def write() -> T:
            with self._database.write() as connection:
                return change(connection, *arguments)

        return await store_call(write)


def _wait(attempts: int, error: Exception) -> float | None:
    """The seconds until the next attempt, if there is to be one."""
    if attempts >= MAX_ATTEMPTS or getattr(error, "status", None) == _GONE:
        return None
    asked: float = min(getattr(error, "retry_after", 0), LONGEST_RETRY_AFTER)
    return max(min(2.0 ** (attempts - 1), LONGEST_WAIT), asked)


def load_client() -> None:
    import studio.runtime.notify.contents  # noqa: F401
    from studio.agents.network.connections import rehearse

    rehearse()
