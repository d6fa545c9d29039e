"""A thread as the body of a response.

Each response lists all its open pauses. Where there are very many, `waiting_lists` gives the same objects
from one call to the next, so only new ones are encoded.
"""

from __future__ import annotations

from studio.runtime.run import Pause, Run
from studio.runtime.shelf import Shelf
from studio.runtime.waiting_lists import MANY
from studio.service.runs import script_advice
from studio.store.codec import dumps
from studio.store.listing import Summary
from studio.store.outbox import Failure
from studio.web.api.shapes import FailedNotification, Thread

# For each thread, by the identity of each pause. It is held too, so that no other can take that identity.
_encoded: Shelf[dict[int, tuple[Pause, str]]] = Shelf(count=8, room=200_000)


def thread_json(thread: Summary, run: Run, failures: list[Failure]) -> str:
    detail, failed = run.detail or script_advice(thread), [*map(FailedNotification.of, failures)]
    fields = Thread.of(thread, **vars(run) | {"detail": detail, "failed_notifications": failed})
    texts = {name: _pending(run) if name == "pending" else dumps(value) for name, value in fields.items()}
    return "{" + ",".join(f'"{name}":{text}' for name, text in texts.items()) + "}"


def _pending(run: Run) -> str:
    known = _encoded.take(run.thread_id) or {}
    encoded = {id(each): known.get(id(each)) or (each, dumps(vars(each))) for each in run.pending}
    if len(encoded) > MANY:
        _encoded.put(run.thread_id, encoded, len(encoded))
    return "[" + ",".join([text for _, text in encoded.values()]) + "]"
