"""Links, each of which opens one pause while it waits. Only a digest of a secret is stored."""

from __future__ import annotations

import secrets
from hashlib import sha256

from sqlalchemy import Connection, Text, delete, insert, select
from sqlmodel import Field

from studio.store.database import Database
from studio.store.tables import PAUSES, Base

PATH = "/answer/"


class PauseLinkRow(Base, table=True):
    __tablename__ = "studio_pause_links"

    digest: str = Field(sa_type=Text, primary_key=True)
    pause: str = Field(sa_type=Text, index=True)


LINKS = Base.metadata.tables["studio_pause_links"]


def issue(connection: Connection, pause_id: str) -> str:
    """The path of a new link to the pause."""
    secret = secrets.token_hex(20)  # A chat app would leave a last "-" or "_" out of the link.
    connection.execute(insert(LINKS), {"digest": _digest(secret), "pause": pause_id})
    return PATH + secret


def pause_of(connection: Connection, secret: str) -> str | None:
    """The id of the pause that the secret opens, if that still waits."""
    query = select(PAUSES.c.id).join(LINKS, LINKS.c.pause == PAUSES.c.id)
    found: str | None = connection.scalar(
        query.where(LINKS.c.digest == _digest(secret), PAUSES.c.state == "open")
    )
    return found


def sweep(database: Database) -> None:
    """Remove the links that open nothing. A pause never opens again, and no later one gets its id."""
    is_dead = ~select(PAUSES.c.id).where(PAUSES.c.id == LINKS.c.pause, PAUSES.c.state == "open").exists()
    with database.read() as connection:
        if connection.scalar(select(LINKS.c.digest).where(is_dead).limit(1)) is None:
            return
    with database.write() as connection:
        connection.execute(delete(LINKS).where(is_dead))


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
