"""Named tokens, as a running server meets them."""

from __future__ import annotations

import asyncio

from studio.service import tokens
from studio.service.rights import Caller
from studio.store.database import Database
from studio.store.tokens import digest_of, is_secret


class NamedTokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def caller(self, secret: str) -> Caller | None:
        """Asks the database each time, so that a token works, and stops working, at once on every server."""
        if not is_secret(secret):
            return None
        digest = digest_of(secret)
        return (await asyncio.to_thread(tokens.callers, self._database, [digest])).get(digest)
