"""Named tokens. Only a digest of a token's secret is stored: the secret is random, so that needs no salt."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Text, delete, select, update
from sqlmodel import Field

from studio.store import rows
from studio.store.clock import SharedTime
from studio.store.codec import plain
from studio.store.database import Database
from studio.store.tables import Base, JsonText

_PREFIX = "studio_"
_SECRET = re.compile(_PREFIX + "[0-9a-f]{48}")


class TokenRow(Base, table=True):
    __tablename__ = "studio_tokens"

    name: str = Field(sa_type=Text, primary_key=True)
    digest: str = Field(sa_type=Text, unique=True)
    rights: list[str] = Field(sa_type=JsonText)
    graphs: list[str] | None = Field(sa_type=JsonText)
    created: float = Field(sa_type=SharedTime)


TOKENS = Base.metadata.tables["studio_tokens"]


@dataclass(frozen=True)
class Token:
    name: str
    rights: list[str]
    graphs: list[str] | None  # the paths that it is limited to
    created: float


def is_secret(text: str) -> bool:
    """Whether the text has the form of a named token's secret."""
    return _SECRET.fullmatch(text) is not None


def is_meant_as_secret(text: str) -> bool:
    """Also true of a secret that was cut short, or copied with the full stop after it."""
    return text.startswith(_PREFIX)


def digest_of(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def add(database: Database, token: Token) -> str | None:
    """Gives the new token's secret, or `None` if its name is taken."""
    secret = _PREFIX + secrets.token_hex(24)
    with database.write() as connection:
        query = rows.insert_new(connection, TOKENS).values(digest=digest_of(secret), **vars(token))
        return secret if connection.scalar(query.returning(TOKENS.c.name)) else None


def remove(database: Database, name: str) -> bool:
    with database.write() as connection:
        return bool(connection.execute(delete(TOKENS).where(TOKENS.c.name == plain(name))).rowcount)


def move(connection: Connection, old: str, new: str, before: float | None) -> None:
    """Tokens that were made `before` then follow their graph, so they never open another at its old path."""
    for row in connection.execute(select(TOKENS).order_by(TOKENS.c.name).with_for_update()).all():
        if old in (row.graphs or ()) and (before is None or row.created < before):
            graphs = sorted({*row.graphs} - {old} | {new})
            connection.execute(update(TOKENS).where(TOKENS.c.name == row.name).values(graphs=graphs))


def listed(database: Database) -> list[Token]:
    with database.read() as connection:
        return [*map(_token, connection.execute(select(TOKENS).order_by(TOKENS.c.name)))]


def by_digest(database: Database, digests: Collection[str]) -> dict[str, Token]:
    with database.read() as connection:
        found = connection.execute(select(TOKENS).where(TOKENS.c.digest.in_(digests)))
        return {row.digest: _token(row) for row in found}


def _token(row: Any) -> Token:
    return Token(row.name, row.rights, row.graphs, row.created)
