"""Who uses which file, within a transaction. A file is kept while it has a use that has not expired.

A use is noted before anyone checks that its file is there, and `files.sweep` excludes all who note one. So a
file that was found is never removed under the one who found it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cache
from time import time
from typing import Any
from uuid import uuid4

from sqlalchemy import (
    BigInteger,
    Connection,
    Insert,
    Select,
    Text,
    bindparam,
    case,
    cast,
    delete,
    func,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from studio.engine.files import check_stored
from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in
from studio.store.tables import FILE_USES, FILES, THREADS
from studio.text.file_names import is_media_type, plain_name

_THREAD, _UPLOAD = "thread ", "upload "
_MENTION = re.compile(r'sha256\\*": ?\\*"([0-9a-f]{64})')  # in JSON, or in JSON within a text
_NOTE = "INSERT INTO studio_file_uses (sha256, holder) VALUES (?, ?) ON CONFLICT DO NOTHING"

_OF_FILE = FILE_USES.c.sha256 == bindparam("digest")
_ITS_USE = _OF_FILE, FILE_USES.c.holder == bindparam("who")
_SIZE = select(FILES.c.size).where(FILES.c.sha256 == bindparam("digest"))
_DROP = delete(FILE_USES).where(*_ITS_USE)
_UPLOADS = select(FILE_USES.c.holder).where(
    _OF_FILE,
    FILE_USES.c.expires > bindparam("now"),
    FILE_USES.c.holder.startswith(_UPLOAD),
    func.substr(FILE_USES.c.holder, len(_UPLOAD + uuid4().hex) + 1, type_=Text) == bindparam("by"),
)
_FIRST_UPLOAD = _UPLOADS.order_by(FILE_USES.c.expires).limit(1).with_for_update(skip_locked=True)


def of_thread(key: object) -> str:
    return f"{_THREAD}{key}"


def of_upload(by: str | None = None) -> str:
    """Each upload has a use of its own, so that one person's run does not take another's.

    It ends in the name of the token that it was made `by`.
    """
    return _UPLOAD + uuid4().hex + (by or "")


def is_upload_of(connection: Connection, digest: str, by: str) -> bool:
    return connection.scalar(_UPLOADS.limit(1), {"digest": digest, "now": time(), "by": by}) is not None


def threads_using(digest: str) -> Select[int]:
    """Their keys."""
    use = FILE_USES.c
    key = case((use.holder.startswith(_THREAD), func.substr(use.holder, len(_THREAD) + 1)))
    keys = select(cast(key, BigInteger)).where(use.sha256 == digest, use.expires.is_(None))
    return select(THREADS.c.key).where(THREADS.c.key.in_(keys)).correlate(None)


def mentioned(text: str) -> set[str]:
    """The SHA-256 of each file that a thread would use if it held this JSON text."""
    return set(_MENTION.findall(text))


def may_mention(text: str) -> bool:
    return "sha256" in text


def note_mentions(cursor: Any, placeholder: str, texts: Iterable[tuple[object, str]]) -> None:
    """Each thread, given by its key, uses the files in its JSON text. This takes the driver's own cursor."""
    uses = {(digest, of_thread(key)) for key, text in texts for digest in _MENTION.findall(text)}
    if uses:
        cursor.executemany(_NOTE.replace("?", placeholder), sorted(uses))


def note(connection: Connection, holder: str, digest: str, expires: float | None = None) -> None:
    use = {"sha256": digest, "holder": holder, "expires": expires}
    connection.execute(_upsert(connection.dialect.name), use)


def note_pinned(connection: Connection, key: int, pins: Json) -> None:
    """A thread uses the files in its pinned outputs, which may be unpinned before it reaches their nodes."""
    for digest in sorted({file["sha256"] for file in files_in(pins)}) if pins else ():
        note(connection, of_thread(key), digest)


@cache
def _upsert(dialect: str) -> Insert:
    query = (postgresql if dialect == "postgresql" else sqlite).insert(FILE_USES)
    upsert: Insert = query.on_conflict_do_update(
        index_elements=list(FILE_USES.primary_key), set_={"expires": query.excluded.expires}
    )
    return upsert


def size_of(connection: Connection, digest: str) -> int | None:
    size: int | None = connection.scalar(_SIZE, {"digest": digest})
    return size


def hold(
    connection: Connection,
    holder: str,
    value: Json,
    *,
    not_uploaded: Collection[str] = (),
    by: str | None = None,
) -> None:
    """Keep the files in a value until `release`. Raises `InputError` if one is not in the store.

    A holder that is no thread chooses its own name, such as "batch NAME". It takes the place of each file's
    upload `by` that token, except for those whose SHA-256 is in `not_uploaded`.
    """
    held: dict[str, int | None] = {}
    for file in sorted(files_in(value), key=lambda file: file["sha256"]):
        _check_labels(file)
        if (digest := file["sha256"]) not in held:
            note(connection, holder, digest)
            held[digest] = size_of(connection, digest)
            if digest not in not_uploaded:
                upload = connection.scalar(_FIRST_UPLOAD, {"digest": digest, "now": time(), "by": by or ""})
                connection.execute(_DROP, {"digest": digest, "who": upload})
        check_stored(file, held[digest])


def _check_labels(file: FileValue) -> None:
    if file["name"] != (plain := plain_name(file["name"])):
        raise InputError(
            f'{file["name"]!r:.80} cannot be a file\'s name. Give a plain one, such as "{plain}".'
        )
    if not is_media_type(file["media_type"]):
        raise InputError(
            f'The file "{plain}" has {file["media_type"]!r:.80} as its media type. '
            'Give one such as "application/pdf".'
        )


def release(connection: Connection, *holders: str) -> None:
    """End their uses. After the commit, `files.sweep` removes the files that nobody else uses."""
    connection.execute(update(FILE_USES).where(FILE_USES.c.holder.in_(holders)).values(expires=0))


def keep_all(connection: Connection) -> None:
    """No file is removed until this transaction ends."""
    _lock(connection, "ROW EXCLUSIVE")


def exclude_others(connection: Connection) -> None:
    """Nobody else notes a use until this transaction ends."""
    _lock(connection, "SHARE ROW EXCLUSIVE")


def _lock(connection: Connection, mode: str) -> None:
    if connection.dialect.name == "postgresql":  # SQLite has one writer at a time
        connection.exec_driver_sql(f"LOCK TABLE studio_file_uses IN {mode} MODE")
