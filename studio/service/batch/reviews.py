"""Who reviewed a batch's rows, and what they chose."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from studio.store import batch_rows
from studio.store.database import Connection
from studio.text.wording import place

_REJECTING = re.compile(r"reject|decline|deny|denied|refuse|no\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Review:
    scope: str  # the map item or subgraph call that asked, if any
    node: str  # with its scope
    choice: str  # `expired` if nobody answered in time
    by: str | None
    at: float
    comment: str | None


def reviews_of(connection: Connection, batch: str) -> dict[str, list[Review]]:
    """By thread, the oldest first."""
    found = defaultdict(list)
    for thread_id, at, answer, asked in batch_rows.reviews(connection, batch):
        given = answer or {"choice": "expired"}
        scope, node = place(asked["path"], None), place(asked["path"], asked["node"])
        found[thread_id].append(
            Review(scope, node, given["choice"], given.get("by"), at, given.get("comment"))
        )
    return found


def is_rejected(reviews: Sequence[Review]) -> bool:
    """Whether the last word, on the row or on any part of it, was to reject."""
    return any(map(_REJECTING.match, {review.scope: review.choice for review in reviews}.values()))


def standing(reviews: Sequence[Review]) -> list[Review]:
    """The last answer at each node."""
    return sorted({review.node: review for review in reviews}.values(), key=lambda review: review.at)
