"""Keeps the next and last firings of the triggers that are shown up to date."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress

from nicegui import background_tasks, ui

from studio.errors import StudioError
from studio.service.studio import Studio
from studio.store import addresses
from studio.web.canvas import Canvas
from studio.web.editor.context import EditorContext
from studio.web.editor.triggers.wording import Fact, card_facts

_POLL_SECONDS = 2  # Another process fires them, and a refused request leaves no thread to hear of.


class Firings:
    """It asks the store only while the graph has triggers. `on_news` is called when what is shown changes."""

    def __init__(
        self, canvas: Canvas, context: Callable[[], EditorContext], on_news: Callable[[], object]
    ) -> None:
        self._canvas, self._context, self._on_news = canvas, context, on_news
        self._client = ui.context.client
        self._own_origin = str(self._client.request.base_url).rstrip("/")
        self._followed: object = None
        self._shown: object = None
        self._is_polling = False

    def follow(self) -> None:
        context = self._context()
        if (followed := (context, context.graph.triggers)) == self._followed:
            return
        self._followed = followed
        if context.graph.triggers or self._shown:
            self._ask()
        if context.graph.triggers and not self._is_polling:
            self._poll()

    def _poll(self) -> None:
        self._is_polling = not self._client.is_deleted and bool(self._context().graph.triggers)
        if self._is_polling:
            asyncio.get_running_loop().call_later(_POLL_SECONDS, self._poll)
            if self._client.has_socket_connection:
                self._ask()

    def _ask(self) -> None:
        background_tasks.create_lazy(self._load(), name=f"firings {self._client.id}")

    def _origin(self, studio: Studio) -> str:
        """The public address, or else the one by which this page was reached, if that takes webhooks."""
        with studio.database.read() as connection:
            return addresses.public(connection) or (self._own_origin if studio.triggers.with_webhooks else "")

    async def _load(self) -> None:
        context = self._context()
        graph = context.graph
        with suppress(StudioError):  # The page's banner tells of a store that fails.
            standings = await context.studio.triggers.standings(context.path, graph)
            origin = await asyncio.to_thread(self._origin, context.studio)
            if self._client.is_deleted or context is not self._context():
                return
            facts: dict[str, list[Fact]] = {
                n: card_facts(graph.triggers[n], each) for n, each in standings.items()
            }
            context.standings, context.hooks_origin = standings, origin
            if (shown := (context, facts, standings, origin)) != self._shown:
                self._shown = shown
                self._canvas.set_firings(facts)
                self._on_news()
