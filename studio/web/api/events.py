"""A thread's events as server-sent events.

An event's id is its record's sequence number and its place among that record's events. Both are stored, so
a client that comes back, even to a restarted server, misses none and gets none twice.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import aclosing
from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from studio.engine.events import events_of
from studio.errors import NotFound, StoreError
from studio.runtime.unpatching import Numbered, Unpatcher
from studio.service.feed import PAGE
from studio.service.runs import script_advice
from studio.store import tailing
from studio.store.codec import dumps
from studio.store.tailing import ThreadUpdate
from studio.web.api.access import open_to
from studio.web.api.wire import TheStudio, ThreadId, new_router

router = new_router("Threads")


@dataclass(frozen=True)
class _Place:
    """Just after one event of a thread."""

    thread_id: str
    seq: int
    index: int
    follow: bool

    def later(self, records: Iterable[Numbered]) -> Iterator[ServerSentEvent]:
        for seq, record in records:
            for index, event in enumerate(events_of(record, self.thread_id)):
                if (seq, index) > (self.seq, self.index):
                    yield ServerSentEvent(
                        id=f"{seq}.{index}", event=event.type, raw_data=dumps(asdict(event))
                    )


async def _place(
    studio: TheStudio,
    thread_id: ThreadId,
    follow: Annotated[bool, Query(description="Stay open while the thread is at rest, too.")] = False,
    last_event_id: Annotated[str | None, Header(pattern=r"^([0-9]{1,9}\.[0-9]{1,9})?$")] = None,
) -> _Place:
    seq, index = map(int, (last_event_id or "0.0").split("."))
    place = _Place(thread_id, seq, index, follow)
    update = await asyncio.to_thread(tailing.update, studio.database, thread_id, seq - 1, PAGE)
    if (
        last_event_id
        and not follow
        and update.summary.is_at_rest
        and not (update.behind or any(place.later(update.records)))
    ):
        raise HTTPException(204)
    return place


@router.get(
    "/threads/{thread_id:path}/events",
    response_class=EventSourceResponse,
    responses={
        204: {"description": "Nothing follows `Last-Event-ID`, so an EventSource stops reconnecting."}
    },
)
@open_to("read")
async def follow_events(
    studio: TheStudio, place: Annotated[_Place, Depends(_place)]
) -> AsyncIterator[ServerSentEvent]:
    """The events so far, or those after `Last-Event-ID`, and then new ones until the thread is at rest."""
    thread_id, after, why = place.thread_id, place.seq - 1, None
    source = (studio.feed.follow if place.follow else studio.feed.until_rest)(thread_id, after)
    unpatcher = Unpatcher(thread_id)

    def events_in(update: ThreadUpdate) -> list[ServerSentEvent]:
        return list(place.later(unpatcher.read(studio.database, update.records)))

    try:
        async with aclosing(source) as following:
            async for update in following:
                for event in await asyncio.to_thread(events_in, update):
                    yield event
        if update.summary.status == "crashed":
            why = update.summary.detail or "The run's process died. Resume to go on."
        elif update.summary.status == "ready":
            why = script_advice(update.summary)
    except (NotFound, StoreError) as error:
        why = str(error)
    if why:  # no `run_end` explains it
        yield ServerSentEvent(event="closed", raw_data=dumps({"detail": why}))
