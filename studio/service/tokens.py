"""Making and revoking named tokens, and finding the caller that one stands for."""

from __future__ import annotations

import re
from collections.abc import Collection
from time import time

from studio.errors import Conflict, InputError, NotFound, did_you_mean
from studio.service.rights import RIGHTS, Caller
from studio.store import tokens
from studio.store.database import Database
from studio.store.tokens import Token

_NAME = re.compile(r"\w([\w .@+-]{0,62}\w)?")


def described(name: str, rights: Collection[str], graphs: Collection[str] = ()) -> Token:
    """A token that is fit to be added. `graphs` are paths as threads store them."""
    if not _NAME.fullmatch(name):
        raise InputError(
            "A token's name has up to 64 letters, digits, spaces and . @ + - _ "
            "and has a letter or a digit at each end."
        )
    choices = f"Use one of: {', '.join(RIGHTS)}."
    if not rights:
        raise InputError(f"Say what the token may do, with --can. {choices}")
    for right in rights:
        if right not in RIGHTS:
            raise InputError(f'"{right}" is not a right.{did_you_mean(right, RIGHTS) or f" {choices}"}')
    if graphs and "edit" in rights:
        raise InputError(
            "A token that may edit can write and run code, so no limit to some graphs would hold it. "
            "Leave out --graph, or use --can view,answer,run."
        )
    return Token(name, [right for right in RIGHTS if right in rights], sorted({*graphs}) or None, time())


def add(database: Database, token: Token) -> str:
    """Gives the secret, which nothing can tell again."""
    if (secret := tokens.add(database, token)) is None:
        raise Conflict(f'There is a token "{token.name}" already. Revoke it first, or choose another name.')
    return secret


def revoke(database: Database, name: str) -> None:
    if tokens.remove(database, name):
        return
    if leaked := tokens.by_digest(database, [tokens.digest_of(name)]):
        [token] = leaked.values()
        raise InputError(f'That is the secret of the token "{token.name}". To revoke it, give that name.')
    shown = "with that secret" if tokens.is_secret(name) else f'"{name}"'
    guess = did_you_mean(name, [token.name for token in tokens.listed(database)])
    raise NotFound(f"There is no token {shown} in {database.backend.shown}.{guess} See `studio token list`.")


def callers(database: Database, digests: Collection[str]) -> dict[str, Caller]:
    """For each of these digests that is a token's."""
    return {
        digest: Caller(
            token.name,
            frozenset(right for right in RIGHTS if right in token.rights),
            None if token.graphs is None else frozenset(token.graphs),
        )
        for digest, token in tokens.by_digest(database, digests).items()
    }
