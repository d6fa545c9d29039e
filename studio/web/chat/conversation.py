"""One tab's conversation. All that it shows comes from the store, whichever tab or server wrote that."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from contextlib import aclosing, contextmanager

from nicegui import background_tasks, ui

from studio.errors import NotFound, StoreError, StudioError
from studio.graph.file_values import FileValue
from studio.service.replies.conversation import user_message
from studio.service.replies.intake import Intake
from studio.service.replies.turn import Turn
from studio.service.rights import Action, Caller
from studio.service.studio import Studio
from studio.store import conversations
from studio.store.listing import Summary
from studio.web import theme
from studio.web.addresses import chat_address
from studio.web.chat.composer import Composer
from studio.web.chat.earlier import Earlier
from studio.web.chat.layout import bare_page
from studio.web.chat.lines import greeting
from studio.web.chat.log import Log
from studio.web.chat.standing import FILES_ONLY, GONE, NOT_WORKING, WORKING, Standing, refusal_of, standing_of
from studio.web.kit import Banner, LinkButton, Text, row, stack, tag
from studio.web.lists import keep_in_address

_DRAW_SECONDS = 0.05  # between two drawings of a reply that streams, and as long again for each _LONG of it
_LONG = 5000  # characters


class Conversation:
    def __init__(self, studio: Studio, caller: Caller, path: str, name: str, intake: Intake) -> None:
        self._studio, self._caller, self._path, self._intake = studio, caller, path, intake
        self._client, self._name = ui.context.client, name
        self._thread_id: str | None = None
        self._standing: Standing | None = None

    async def open(self, thread_id: str | None) -> None:
        """Build the page. The thread must be the caller's own."""
        self._thread_id = thread_id
        self._lay_out()
        if thread_id is not None:
            await self._follow(thread_id).wait()
        await self._earlier.load()

    def _lay_out(self) -> None:
        intake, new = self._intake, chat_address(self._path)
        about = intake.graph.description or ""
        with bare_page(self._name):
            self._earlier = Earlier(self._studio, self._path, self._caller.name, intake)
            with tag("main", "s-talk-main"):
                with row("s-talk-head"):
                    self._earlier.toggle("Your conversations", "menu")
                    Text(self._name, "s-grow s-clip", tag="h1", title=about or None)
                    theme.theme_switch()
                    link = LinkButton("", new, "add_comment", look="quiet")
                    link.classes("s-icon-button s-talk-narrow").props["aria-label"] = "New conversation"
                self._log = Log(self._name, about, greeting(intake), self._try_again)
                with stack("s-talk-foot"):
                    self._problem = Banner()
                    self._composer = Composer(self._key, self._send, self._stop, intake)

    def _key(self) -> tuple[str, ...]:
        return "chat", self._path, self._caller.name or "", self._thread_id or ""

    def _follow(self, thread_id: str) -> asyncio.Event:
        """Keep the page in step with the thread. Gives an event that is set once it has been drawn."""
        drawn = asyncio.Event()
        self._earlier.mark(thread_id)
        task = background_tasks.create(self._keep_up(thread_id, drawn), name="chat")
        task.add_done_callback(lambda _: drawn.set())
        self._client.on_delete(lambda: task.cancel())
        return drawn

    async def _keep_up(self, thread_id: str, drawn: asyncio.Event) -> None:
        while True:
            try:
                async with aclosing(self._studio.replies.follow_all(thread_id)) as changes:
                    async for thread, turns in changes:
                        self._check(thread, "read")
                        self._show(turns, standing_of(thread, turns[-1].waits_for))
                        drawn.set()
                        await asyncio.sleep(_DRAW_SECONDS * (1 + len(turns[-1].text) // _LONG))
            except StoreError:  # or the server drains, and the page is loaded again from the next one
                if not drawn.is_set():
                    self._show([], NOT_WORKING)
                    drawn.set()
                await asyncio.sleep(1)
            except StudioError:
                self._show([], GONE)
                return

    def _show(self, turns: list[Turn], standing: Standing | None) -> None:
        with self._client:
            if standing != self._standing:
                self._problem.hide()
            self._standing = standing
            self._log.show(turns, standing)
            self._composer.offer_stop(standing == WORKING)

    def _check(self, thread: Summary, action: Action) -> None:
        if not is_own(self._caller, thread):
            raise NotFound(GONE.text)
        self._caller.require(action, thread.graph, thread.owner)

    async def _own_thread(self) -> Summary:
        """The thread as it now stands, if the caller may act on it."""
        thread = await asyncio.to_thread(self._studio.threads.summary, self._thread_id or "")
        self._check(thread, "continue")
        return thread

    async def _send(self, text: str, files: list[FileValue]) -> bool:
        if text and not self._intake.takes_text:
            self._problem.show(FILES_ONLY)
            return False
        messages, replies = [user_message(text, files)], self._studio.replies
        with self._explaining():
            if self._thread_id is None:
                path = self._studio.documents.renamed_to(self._path) or self._path
                turn = await replies.start(self._caller, path, messages, via=conversations.VIA)
                self._thread_id = turn.thread_id
                keep_in_address(conversation=turn.thread_id)
                self._follow(turn.thread_id)
            else:
                thread = await self._own_thread()
                await replies.go_on(self._caller, thread.graph, thread.thread_id, messages)
            self._log.go_to_end()
            return True
        return False

    async def _stop(self) -> None:
        self._composer.focus()
        with self._explaining():
            if (thread := await self._own_thread()).goes_on:  # A pause that has come meanwhile stays.
                await self._studio.runs.stop(thread.thread_id, self._caller)

    async def _try_again(self) -> None:
        self._composer.focus()
        with self._explaining():
            thread = await self._own_thread()
            if (standing := standing_of(thread)) and standing.can_retry:
                await self._studio.runs.resume(thread.thread_id, passing=False, caller=self._caller)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Say above the box why an action was refused, in words that tell nothing of the graph."""
        self._problem.hide()
        try:
            yield
        except StudioError as error:
            if (why := GONE.text if self._standing == GONE else refusal_of(error)) is None:
                logging.getLogger("studio").warning("The chat of %s: %s", self._path, error)
            self._problem.show(why or NOT_WORKING.text)


def is_own(caller: Caller, thread: Summary) -> bool:
    """Even a caller who may read all threads gets only their own on this page."""
    return (thread.via, thread.owner) == (conversations.VIA, caller.name)
