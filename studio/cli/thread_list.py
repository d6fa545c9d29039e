"""What `threads`, `show` and `prune` share: filtering stored threads, and listing them."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence

from studio.cli.terminal import Terminal
from studio.cli.wording import coloured
from studio.errors import InputError, did_you_mean
from studio.graph.fields import Json
from studio.store.lifecycle import STATUSES
from studio.store.listing import Filter, Summary
from studio.text.wording import clock

_LISTED = (
    "thread_id",
    "status",
    "reason",
    "graph",
    "name",
    "steps",
    "parent",
    "parent_step",
    "created",
    "updated",
)


def filter_of(statuses: Collection[str], search: str, days: float | None = None) -> Filter:
    for status in statuses:
        if status not in STATUSES:
            advice = did_you_mean(status, STATUSES) or f" Use one of: {', '.join(STATUSES)}."
            raise InputError(f'"{status}" is not a status.{advice}')
    return Filter(statuses, text=search, before=None if days is None else time.time() - days * 86_400)


def summary_json(thread: Summary) -> dict[str, Json]:
    return {name: getattr(thread, name) for name in _LISTED}


def list_threads(terminal: Terminal, found: Sequence[Summary]) -> None:
    heading = [(title, "dim") for title in ("THREAD", "STATUS", "UPDATED", "GRAPH")]
    rows = [(t.thread_id, coloured(t.status), clock(t.updated), t.graph) for t in found]
    if not any(thread.is_waiting for thread in found):
        return terminal.table([heading, *rows])
    notes = (thread.detail or "" if thread.is_waiting else "" for thread in found)
    return terminal.table(
        [(*heading, ("WAIT", "dim")), *((*row, note) for row, note in zip(rows, notes, strict=True))]
    )
