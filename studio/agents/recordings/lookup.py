"""What surrounds each model, tool and HTTP call: its lookup, and the keeping of its reply.

The call's record in the journal has a note of its request, whether or not the thread has recordings. So
any run can become recordings later.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import partial
from time import monotonic
from typing import NoReturn, cast

from studio.agents.recordings.file import HoldsSecret
from studio.agents.recordings.generated import without_generated
from studio.agents.recordings.misses import NotRecorded, explained, readable
from studio.agents.recordings.recorder import Recorder, Slot
from studio.agents.recordings.recording import Asked, Failure, Recording
from studio.engine.countdown import off_the_clock
from studio.engine.node_api import REUSED, Charge, NodeAttempt, RecordedCall
from studio.engine.store_calls import store_call
from studio.errors import GraphError, InputError
from studio.graph.fields import Json
from studio.graph.file_values import files_in
from studio.secrets import redact_json

_under_way: dict[object, Future[None]] = {}  # the requests that this process is making


def recorder_of(attempt: NodeAttempt) -> Recorder | None:
    return cast(Recorder | None, attempt.recorder)


def is_offline(attempt: NodeAttempt) -> bool:
    return (recorder := recorder_of(attempt)) is not None and recorder.mode == "offline"


@asynccontextmanager
async def looked_up(
    attempt: NodeAttempt, describe: Callable[[], Asked | None], *, required: bool = True
) -> AsyncIterator[Lookup]:
    """Offline, a `required` request that has no recording fails the run. `None` is one that is never kept."""
    lookup = Lookup(attempt, describe() if attempt.is_stored else None)
    try:
        await lookup.search()
        if required and lookup.found is None and lookup.slot is not None and is_offline(attempt):
            await lookup.refuse()
        yield lookup
    finally:
        lookup.close()


class Lookup:
    found: Recording | None = None
    slot: Slot | None = None

    def __init__(self, attempt: NodeAttempt, asked: Asked | None) -> None:
        self._attempt, self._recorder = attempt, recorder_of(attempt)
        self._asked = asked and replace(asked, steadied=partial(_steadied, attempt))
        self._is_done = False
        self._making: object = None
        self._opened = self._began = monotonic()

    def begin(self) -> None:
        """The call's seconds count from here."""
        self._began = monotonic()

    async def search(self) -> None:
        attempt, asked, recorder = self._attempt, self._asked, self._recorder
        if asked is None or recorder is None:
            return
        self.slot = slot = recorder.claim(asked, attempt)
        self.found = recorder.find(asked, slot, attempt)
        if self.found is None and recorder.file.is_stale:
            with self._guarded():
                await store_call(recorder.file.refresh)
            self.found = recorder.find(asked, slot, attempt)
        if self.found is None and recorder.mode != "offline" and asked.kind != "tool_list":
            key = os.getpid(), recorder.file.path, asked.digest, recorder.repeat, slot.number
            mine: Future[None] = Future()
            mine.set_running_or_notify_cancel()
            if (first := _under_way.setdefault(key, mine)) is mine:
                self._making = key
            else:
                with off_the_clock():
                    await asyncio.wrap_future(first)
            self.found = recorder.find(asked, slot, attempt)
        self.begin()

    def close(self) -> None:
        if self._recorder and self._asked and self.slot and not self._is_done:
            self._recorder.release(self._asked, self.slot)
        if self._making is not None:
            _under_way.pop(self._making).set_result(None)

    async def refuse(self) -> NoReturn:
        assert self._asked and self._recorder and self.slot
        why = await store_call(partial(explained, self._asked, self.slot, self._attempt.node, self._recorder))
        if self._recorder.handles_misses:
            raise NotRecorded(why)
        self._attempt.abort(NotRecorded(why))

    async def reuse(self, recorded: RecordedCall, request: Json) -> Json:
        """Finish the call with the recording that was found, at no cost."""
        found, asked = self.found, self._asked
        assert found is not None and asked is not None
        if any(files_in(found.reply)):
            await store_call(partial(self._restore_files, found))
        usage = found.usage
        charge = None
        if usage is not None:
            charge = Charge(asked.name, usage.provider, usage.model, cost=Decimal(0), outcome=REUSED)
        note = _note(asked, found.seconds, usage and usage.model_dump(), found.failure)
        note |= _served_by(found) | self._wait() | {"reused": True}
        self._is_done = True
        return await recorded.afinish(found.reply, request=request, charge=charge, recording=note)

    async def finish(
        self,
        recorded: RecordedCall,
        result: Json,
        request: Json,
        *,
        charge: Charge | None = None,
        failure: Failure | None = None,
    ) -> Json:
        """Finish a call that was really made. Gives the result to go on with."""
        if (asked := self._asked) is None:
            return await recorded.afinish(result, request=request, charge=charge)
        note = _note(asked, round(monotonic() - self._began, 3), charge and _usage(charge), failure)
        if self._recorder is None:
            return await recorded.afinish(result, request=request, charge=charge, recording=note)
        # In one piece, so that no timeout can part a reply that is in the file from its charge.
        return await store_call(partial(self._keep, recorded, result, request, charge, note | self._wait()))

    def _wait(self) -> dict[str, Json]:
        """Seconds before the call began: for an SDK to load, a rate limit, or another case's same call."""
        waited = round(self._began - self._opened, 2)
        return {"waited": waited} if waited else {}

    def _keep(
        self,
        recorded: RecordedCall,
        result: Json,
        request: Json,
        charge: Charge | None,
        note: dict[str, Json],
    ) -> Json:
        attempt, asked, recorder, slot = self._attempt, self._asked, self._recorder, self.slot
        assert asked and recorder and slot
        new = Recording.model_validate(
            note
            | {"node": attempt.node, "name": asked.name, "request": readable(asked), "reply": result}
            | {"repeat": recorder.repeat, "number": slot.number, "input": recorder.input, "place": slot.place}
        )
        with self._guarded():
            try:
                kept = recorder.keep(asked, slot, new, attempt, attempt.files)
            except HoldsSecret as error:
                attempt.emit("warning", {"message": str(error)})
            except (GraphError, InputError):
                recorded.finish(result, request=request, charge=charge, recording=note)  # it was paid for
                raise
            else:
                self._restore_files(kept)
                note |= _served_by(kept)
                result = result if kept.offline_only else kept.reply
        self._is_done = True
        return recorded.finish(result, request=request, charge=charge, recording=note)

    def _restore_files(self, recording: Recording) -> None:
        assert self._recorder is not None
        file, files = self._recorder.file, self._attempt.files
        for value in files_in(recording.reply) if file.has_files_of(recording) else ():
            if files.save(file.content(value), value["name"], value["media_type"]) != value:
                why = f'{file.path.name} holds a damaged copy of "{value["name"]}". Delete its line.'
                self._attempt.abort(NotRecorded(why))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Trouble with the file is not the node's, so not for its retries or handlers."""
        try:
            yield
        except (GraphError, InputError) as error:
            self._attempt.abort(error)


def _steadied(attempt: NodeAttempt, text: str) -> str:
    recorder = recorder_of(attempt)
    return without_generated(recorder.issued.hide(text) if recorder else text, attempt.state)


def _served_by(recording: Recording) -> dict[str, Json]:
    note = {"key": recording.key, "number": recording.number, "failure": recording.failure}
    return note | ({"offline_only": True} if recording.offline_only else {})


def _usage(charge: Charge) -> dict[str, Json]:
    names = ("provider", "model", "input_tokens", "cached_tokens", "output_tokens")
    cost = None if charge.cost is None else f"{charge.cost.normalize():f}"
    return {name: getattr(charge, name) for name in names} | {"cost": cost}


def _note(asked: Asked, seconds: float, usage: Json, failure: Failure | None) -> dict[str, Json]:
    more: Mapping[str, Json] = {
        "shown": asked.shown and redact_json(asked.shown),
        "environment": dict(asked.environment),
        "usage": usage,
        "failure": failure,
    }
    note = {"kind": asked.kind, "digest": asked.digest, "parts": asked.part_digests, "seconds": seconds}
    return note | {name: value for name, value in more.items() if value}
