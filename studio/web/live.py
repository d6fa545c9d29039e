"""Keeping a page in step with the store, at a pace that leaves the server free for everything else."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from nicegui import background_tasks, ui

from studio.errors import StoreError
from studio.service.studio import Studio
from studio.web.kit import Banner

_REST = 3  # times as long as a reload took


def outage_allowed() -> suppress:
    """While the store fails, a page shows its `trouble_banner`, and loads once the store is back."""
    return suppress(StoreError)


def on_change(studio: Studio, reload: Callable[[], Awaitable[None]]) -> Callable[[], None]:
    """Call `reload` when a thread comes, goes, pauses or changes its status. Gives a way to ask for it."""
    client = ui.context.client

    async def paced() -> None:
        began = monotonic()
        if not client.is_deleted:
            with client, outage_allowed():
                await reload()
        await asyncio.sleep(_REST * (monotonic() - began))

    def ask() -> None:
        background_tasks.create_lazy(paced(), name=f"reload {client.id} {id(reload)}")

    client.on_delete(studio.feed.threads.add(lambda _: ask()))
    client.on_delete(studio.feed.troubles.add(lambda trouble: None if trouble else ask()))
    return ask


def trouble_banner(studio: Studio) -> None:
    """Shown for as long as the store fails, or the server drains."""
    banner = Banner()

    def show(_: object = None) -> None:
        if trouble := studio.feed.trouble:
            banner.show(trouble, "danger")
        elif studio.is_draining:
            banner.show("The server is shutting down. Runs and answers are kept, and go on once it is back.")
        else:
            banner.hide()

    show()
    ui.context.client.on_delete(studio.feed.troubles.add(show))
    ui.context.client.on_delete(studio.drains.add(show))
