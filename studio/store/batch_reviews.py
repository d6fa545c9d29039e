"""Who reviewed a batch's rows, and what they chose."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, and_, or_, select, type_coerce

from studio.store.tables import PAUSES, RECORDS, THREADS
from studio.text.wording import place

_STEMS = ("reject", "decline", "deny", "denied", "refuse")
_REJECTING = re.compile("|".join([*_STEMS, r"no\Z"]), re.IGNORECASE)


@dataclass(frozen=True)
class Review:
    scope: str  # the map item or subgraph call that asked, if any
    node: str  # with its scope
    choice: str  # `expired` if nobody answered in time
    by: str | None
    at: float
    comment: str | None


def reviews_of(connection: Connection, batch: str, *only: ColumnElement[bool]) -> dict[int, list[Review]]:
    """By thread's key, the approvals and interrupts that were answered or have expired, the oldest first."""
    query = (
        select(THREADS.c.key, PAUSES.c.settled, PAUSES.c.answer, RECORDS.c.data)
        .join(PAUSES, PAUSES.c.thread == THREADS.c.key)
        .join(RECORDS, and_(RECORDS.c.thread == PAUSES.c.thread, RECORDS.c.seq == PAUSES.c.seq))
        .where(THREADS.c.batch == batch, PAUSES.c.kind.in_(("approval", "interrupt")))
        .where(PAUSES.c.state.in_(("answered", "expired")), *only)
    )
    settled: Any = connection.execute(query.order_by(PAUSES.c.settled, PAUSES.c.seq))
    found = defaultdict(list)
    for key, at, answer, asked in settled:
        given = answer or {"choice": "expired"}
        scope, node = place(asked["path"], None), place(asked["path"], asked["node"])
        found[key].append(Review(scope, node, given["choice"], given.get("by"), at, given.get("comment")))
    return found


def is_rejected(reviews: Sequence[Review]) -> bool:
    """Whether the last word, on the row or on any part of it, was to reject."""
    return any(map(_REJECTING.match, {review.scope: review.choice for review in reviews}.values()))


def rejected(connection: Connection, batch: str) -> list[int]:
    """The keys of the rejected threads. To be quick, it reads only those with such a word in an answer."""
    other = PAUSES.alias()
    said = (type_coerce(other.c.answer, Text).ilike(f'%"{word}%') for word in (*_STEMS, 'no"'))
    doubted = select(other.c.seq).where(other.c.thread == THREADS.c.key, or_(*said)).exists()
    return [key for key, its in reviews_of(connection, batch, doubted).items() if is_rejected(its)]


def standing(reviews: Sequence[Review]) -> list[Review]:
    """The last answer at each node."""
    return sorted({review.node: review for review in reviews}.values(), key=lambda review: review.at)
