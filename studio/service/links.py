"""What a link to a pause opens. All of it blocks on the database."""

from __future__ import annotations

from studio.service.approvals import view_of
from studio.service.rights import Caller
from studio.store import pause_links
from studio.store.database import Database


def caller(database: Database, secret: str) -> Caller | None:
    """`None` unless the secret's pause still waits."""
    with database.read() as connection:
        pause = pause_links.pause_of(connection, secret)
    return None if pause is None else Caller(None, frozenset({"answer"}), pause=pause)


def takes_edits(database: Database, pause: str) -> bool:
    view = view_of(database, pause)
    return view is not None and bool(view.editable)
