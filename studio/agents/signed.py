"""Keeping a reply's signed reasoning, which its provider wants back unchanged and no other can use.

A secret in it is cut out before it is stored, and put back from the environment when it is sent.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from hashlib import pbkdf2_hmac

from studio.agents.exchange import NATIVE, Message
from studio.graph.fields import Json
from studio.secrets import known_secrets


def sealed(native: str, author: str, salt: str) -> Json:
    """The form to store: its pieces are text, or a secret's name and a check of its value."""
    secrets = _secrets()
    found = sorted((spelling for spelling in secrets if spelling in native), key=len, reverse=True)
    pieces: list[Json] = re.split(f"({'|'.join(map(re.escape, found))})", native) if found else [native]
    pieces[1::2] = [[secrets[secret], _check(secret, salt)] for secret in pieces[1::2]]
    return {"author": author, "salt": salt, "pieces": pieces}


def opened(messages: Sequence[Message], reader: str, is_main: bool) -> list[Message]:
    """The messages for one model, with only its own reasoning."""
    try:
        natives = [_open(message.get(NATIVE), reader, is_main) for message in messages]
    except LookupError:
        # A secret has changed. Anthropic takes a conversation with no reasoning, but not with gaps in it.
        natives = [None] * len(messages)
    return [
        {key: value for key, value in message.items() if key != NATIVE} | ({NATIVE: native} if native else {})
        for message, native in zip(messages, natives, strict=True)
    ]


def _open(stored: Json, reader: str, is_main: bool) -> str | None:
    if isinstance(stored, str):  # from a version with no fallbacks
        return stored if is_main else None
    if not stored or stored["author"] != reader:
        return None
    return "".join(
        piece if isinstance(piece, str) else _find(piece[0], piece[1], stored["salt"])
        for piece in stored["pieces"]
    )


def _find(name: str, check: str, salt: str) -> str:
    for spelling, its_name in _secrets().items():
        if its_name == name and _check(spelling, salt) == check:
            return spelling
    raise LookupError(name)


def _secrets() -> dict[str, str]:
    """Also as they are spelled in a tool's arguments, which are JSON within JSON."""
    known = known_secrets()
    return {json.dumps(each, ensure_ascii=False)[1:-1]: name for each, name in known.items()} | dict(known)


@lru_cache(maxsize=256)
def _check(secret: str, salt: str) -> str:
    """Slow and short, so that the store is of little use for guessing a password."""
    return pbkdf2_hmac("sha256", secret.encode(errors="replace"), salt.encode(), 50_000, 2).hex()
