"""Sending a message to a graph and following the reply, for the chat page and for other programs."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing

from studio.errors import Conflict
from studio.graph.fields import Json
from studio.runtime.inputs import Options
from studio.runtime.reading import ThreadReader
from studio.service.feed import PAGE, Feed
from studio.service.replies.intake import Intake
from studio.service.replies.reading import TurnReader
from studio.service.replies.turn import Turn, notice_of, status_of, waits_for
from studio.service.rights import Caller
from studio.service.runs import Runs
from studio.store import rows, tailing, turns
from studio.store.listing import Summary, summary_of
from studio.store.tailing import ThreadUpdate

_RESUME_SECONDS = 15  # within which a server or Temporal takes up a thread that has crashed


class Unfinished(Conflict):
    """The thread's last turn is running or paused, so it takes no message yet."""

    def __init__(self, thread_id: str, notice: str) -> None:
        super().__init__(f'Thread "{thread_id}" has not finished its last turn. {notice}'.strip())


class Replies:
    def __init__(self, runs: Runs, threads: ThreadReader, feed: Feed, *, resumes: bool) -> None:
        """`resumes` says that a thread which crashes is taken up again."""
        self._runs, self._threads, self._feed, self._resumes = runs, threads, feed, resumes

    async def intake(self, path: str, thread_id: str | None = None) -> Intake:
        """How the graph takes a message: as its file stands, or in the version that the thread keeps."""
        if thread_id is None:
            return Intake.of(await self._runs.graph(path))
        return Intake.of((await asyncio.to_thread(self._threads.bundle, thread_id)).graphs[0])

    async def start(
        self,
        caller: Caller,
        path: str,
        messages: Sequence[Mapping[str, Json]],
        *,
        via: str,
        thread_id: str | None = None,
    ) -> Turn:
        """Begin a thread. The last of the messages is the person's: see `conversation.user_message`."""
        path = await self._runs.startable(caller, path)
        values = (await self.intake(path)).values(messages, is_first=True)
        return await self.start_with(caller, path, values, via=via, thread_id=thread_id)

    async def start_with(
        self, caller: Caller, path: str, values: Mapping[str, Json], *, via: str, thread_id: str | None = None
    ) -> Turn:
        """Begin a thread with any input. A `thread_id` that is taken is a `Conflict`."""
        options = Options(via=via)
        started = self._runs.start(path, values, thread_id=thread_id, seen=0, options=options, caller=caller)
        return Turn(await started, 0)

    async def go_on(
        self,
        caller: Caller,
        path: str,
        thread_id: str,
        messages: Sequence[Mapping[str, Json]],
        *,
        first: Sequence[Mapping[str, Json]] | None = None,
    ) -> Turn:
        """Begin another turn. It takes the place of one that has failed or was stopped.

        If that was the thread's first turn, nothing of it stays, and `first` is sent in place of `messages`.
        Raises `Unfinished` while the last turn may still give a reply. Of two calls at once, one is refused.
        """
        thread, seen, is_first = await asyncio.to_thread(self._last_seen, thread_id)
        caller.require("continue", thread.graph, thread.owner)
        if thread.graph != path:
            raise Conflict(f'Thread "{thread_id}" belongs to {thread.graph}, not to {path}.')
        if thread.status != "completed" and (status := status_of(thread)) in ("running", "paused"):
            awaited = waits_for(await asyncio.to_thread(self._threads.pending, thread_id))
            raise Unfinished(thread_id, notice_of(status, awaited=awaited))
        messages = first if is_first and first else messages
        values = (await self.intake(path, thread_id)).values(messages, is_first=is_first)
        try:
            await self._runs.start(
                path, values, thread_id=thread_id, if_unfinished="discard", seen=seen, caller=caller
            )
        except Conflict:
            if (await asyncio.to_thread(self._last_seen, thread_id))[:2] == (thread, seen):
                raise
            raise Conflict(f'Thread "{thread_id}" has just been continued by another request.') from None
        return Turn(thread_id, seen)

    async def turns(self, thread_id: str) -> list[Turn]:
        """All the thread's turns as they stand, oldest first. The caller's rights are not checked."""

        def read() -> list[Turn]:
            reader, after = TurnReader(self._threads, thread_id, 0), 0
            while True:
                update = tailing.update(self._threads.database, thread_id, after, PAGE)
                reader.read(update.records)
                if not update.behind:
                    return reader.turns(update.summary)
                after = update.records[-1][0]

        return await asyncio.to_thread(read)

    async def last_turn(self, caller: Caller, thread_id: str) -> Turn:
        thread = await asyncio.to_thread(self._threads.summary, thread_id)
        caller.require("read", thread.graph, thread.owner)
        return (await self.turns(thread_id))[-1]

    async def follow(self, turn: Turn) -> AsyncGenerator[Turn, None]:
        """The turn as it stands and then at each change, through pauses and failures, until it is over.

        Raises as `Feed.follow` does.
        """
        reader = await asyncio.to_thread(TurnReader, self._threads, turn.thread_id, turn.after)

        def read(update: ThreadUpdate) -> Turn:
            reader.read(update.records)
            return reader.turns(None if update.behind else update.summary)[0]

        shown = None
        async with aclosing(self._feed.follow(turn.thread_id, turn.after)) as updates:
            async for update in updates:
                now = await asyncio.to_thread(read, update)
                if now != shown and (now.is_over or not update.behind):
                    yield (shown := now)
                if now.is_over:
                    return

    async def follow_all(self, thread_id: str) -> AsyncGenerator[tuple[Summary, list[Turn]], None]:
        """The thread and all its turns, without their usage, as they stand and then at each change.

        Each record is read once. It never ends, and raises as `Feed.follow` does. No rights are checked.
        """
        reader = await asyncio.to_thread(TurnReader, self._threads, thread_id, 0)

        def read(update: ThreadUpdate) -> list[Turn]:
            reader.read(update.records)
            return [] if update.behind else reader.turns(update.summary, with_usage=False)

        async with aclosing(self._feed.follow(thread_id)) as updates:
            async for update in updates:
                if found := await asyncio.to_thread(read, update):
                    yield update.summary, found

    async def until_rest(self, turn: Turn) -> AsyncGenerator[Turn, None]:
        """As `follow`, but ends with the first status other than `running`."""
        async with aclosing(self.follow(turn)) as following:
            async for now in following:
                if now.status == "crashed" and self._resumes and await self._is_resumed(turn.thread_id):
                    continue
                yield now
                if now.status != "running":
                    return

    async def _is_resumed(self, thread_id: str) -> bool:
        await self._feed.wait(thread_id, lambda thread: thread.status != "crashed", _RESUME_SECONDS)
        return (await asyncio.to_thread(self._threads.summary, thread_id)).status != "crashed"

    def _last_seen(self, thread_id: str) -> tuple[Summary, int, bool]:
        """The thread, its last record, and whether none of its turns has completed."""
        with self._threads.database.read() as connection:
            row = rows.require(connection, thread_id)
            is_first = not turns.has_completed(connection, row.key)
            return summary_of(row), rows.last_seq(connection, row.key), is_first
