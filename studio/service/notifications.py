"""What a server does about `notify`, besides delivering: noting its address, and sending tests."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from uuid import uuid4

from studio.agents.loading import aload
from studio.errors import StoreError
from studio.graph.model import Graph
from studio.graph.notify import Notify
from studio.runtime.notify.sender import load_client
from studio.runtime.notify.sending import SECONDS
from studio.store import addresses
from studio.store.database import Database


def note_address(database: Database, origin: str, *, is_public: bool, unattended: bool) -> None:
    with suppress(StoreError), database.write() as connection:  # the feed tells of it
        addresses.note(connection, origin, is_public=is_public, unattended=unattended)


async def send_test(database: Database, graph: Graph, path: str, entry: Notify) -> None:
    """Post a test as the entry of the graph at `path` would. Raises a `StudioError` that says what failed."""

    def origin() -> str:
        with database.read() as connection:
            return addresses.best(connection) or ""

    await aload(load_client)
    from studio.runtime.notify.request import Notification, post

    values = {
        "event": entry.on[0] if entry.on else "completed",
        "message": f"This is a test notification from {graph.name or path}.",
        "link": await asyncio.to_thread(origin),
        "graph": path,
        "thread_id": "test",
    }
    await post(Notification(f"msg_{uuid4().hex}", entry, graph.folder, values), SECONDS)
