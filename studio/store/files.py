"""Files in the database: each content once, in chunks, a short transaction for each.

A content's chunks are the same whoever stores them, so any number of processes may do so at once. It can be
read only once it has its row in `FILES`, which comes with the last chunk and goes before the first.
"""

from __future__ import annotations

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from time import monotonic, sleep, time
from typing import IO

from sqlalchemy import Connection, bindparam, delete, func, select

from studio.engine.files import CHUNK_BYTES, Content, Files, check_stored, measure
from studio.errors import NotFound, StoreError
from studio.graph.file_values import FileValue
from studio.store import file_uses, rows
from studio.store.database import Database
from studio.store.sqlite import SLICE_SECONDS, YIELD_SECONDS
from studio.store.tables import FILE_CHUNKS, FILE_USES, FILES, THREADS

HELD_SECONDS = 24 * 3600  # for which a file is kept if its process dies before a thread has it
UPLOAD_SECONDS = 7 * 24 * 3600  # for which a file waits for a thread to take it

_CHUNKS_AT_ONCE = 16  # that one statement deletes

_ITS_CHUNKS = FILE_CHUNKS.c.sha256 == bindparam("digest")
_CHUNK = select(FILE_CHUNKS.c.data).where(_ITS_CHUNKS, FILE_CHUNKS.c.number == bindparam("number"))
_COUNT = select(func.count()).where(_ITS_CHUNKS)
_SOME_CHUNKS = select(FILE_CHUNKS.c.number).where(_ITS_CHUNKS).limit(_CHUNKS_AT_ONCE)
_DROP_CHUNKS = delete(FILE_CHUNKS).where(_ITS_CHUNKS, FILE_CHUNKS.c.number.in_(_SOME_CHUNKS))
_DROP_FILE = delete(FILES).where(FILES.c.sha256 == bindparam("digest"))
_ITS_USES = FILE_USES.c.sha256 == bindparam("digest")
_HAS_EXPIRED = FILE_USES.c.expires <= bindparam("now")
_DUE = select(FILE_USES.c.sha256).where(_HAS_EXPIRED).limit(1)
_LIVE = select(FILE_USES.c.holder).where(_ITS_USES, FILE_USES.c.expires.is_(None) | ~_HAS_EXPIRED).limit(1)
_DROP_USES = delete(FILE_USES).where(_ITS_USES, _HAS_EXPIRED)
_THREAD = select(THREADS.c.key).where(THREADS.c.key == bindparam("key")).with_for_update()


class StoredFiles(Files):
    """What is saved here is an upload: it waits a week for a thread to take it.

    It is known as that of the named token that it is saved `by`.
    """

    def __init__(self, database: Database, by: str | None = None) -> None:
        self._database, self._by = database, by

    def save(self, data: Content, name: str | None = None, media_type: str | None = None) -> FileValue:
        # From a copy, since the chunks are stored under a hash that a changing file would belie.
        try:
            with SpooledTemporaryFile(CHUNK_BYTES) as copy:
                value = measure(data, name, media_type, copy.write)
                copy.seek(0)
                self._store(value, copy)
        except OSError as error:
            raise StoreError(
                f"A file cannot be copied to the temporary folder: {error.strerror}. Free some space there."
            ) from error
        return value

    def _store(self, value: FileValue, content: IO[bytes]) -> None:
        digest, count = value["sha256"], _chunk_count(value)
        self._prepare()
        for number in range(count):
            chunk = {"sha256": digest, "number": number, "data": content.read(CHUNK_BYTES)}
            with self._database.write() as connection:
                self._use(connection, digest, is_first=not number)
                if file_uses.size_of(connection, digest) is not None:
                    return
                connection.execute(rows.insert_new(connection, FILE_CHUNKS), chunk)
                if number == count - 1:
                    if connection.scalar(_COUNT, {"digest": digest}) != count:  # it was frozen for a week
                        raise StoreError(f'Storing "{value["name"]}" took too long. Give it again.')
                    whole = {"sha256": digest, "size": value["size"]}
                    connection.execute(rows.insert_new(connection, FILES), whole)

    def _prepare(self) -> None:
        sweep(self._database)  # so that uploads which nobody takes cannot pile up

    def _use(self, connection: Connection, digest: str, *, is_first: bool) -> None:
        if is_first:
            file_uses.note(connection, file_uses.of_upload(self._by), digest, time() + UPLOAD_SECONDS)

    def size_of(self, digest: str) -> int | None:
        with self._database.read() as connection:
            return file_uses.size_of(connection, digest)

    def _chunks(self, value: FileValue) -> Iterator[bytes]:
        """No transaction stays open while a slow reader takes its time."""
        for number in range(_chunk_count(value)):
            with self._database.read() as connection:
                chunk = connection.scalar(_CHUNK, {"digest": value["sha256"], "number": number})
            if chunk is None:
                check_stored(value, None)
            yield chunk


class HeldFiles(StoredFiles):
    """What is saved here is kept for the `holder`, until it is released or `seconds` have passed."""

    def __init__(self, database: Database, holder: str, seconds: float | None = None) -> None:
        super().__init__(database)
        self.holder, self._seconds = holder, seconds

    def _prepare(self) -> None:
        pass

    def _use(self, connection: Connection, digest: str, *, is_first: bool) -> None:
        if is_first:
            file_uses.note(connection, self.holder, digest, self._seconds and time() + self._seconds)

    def release(self) -> None:
        with self._database.write() as connection:
            file_uses.release(connection, self.holder)
        sweep(self._database)


class ThreadFiles(HeldFiles):
    """What a node saves belongs to its thread at once."""

    def __init__(self, database: Database, key: int) -> None:
        super().__init__(database, file_uses.of_thread(key))
        self._key = key

    def _use(self, connection: Connection, digest: str, *, is_first: bool) -> None:
        if connection.scalar(_THREAD, {"key": self._key}) is None:  # a node may outlive its run
            raise NotFound("The file was not saved, since its thread has been deleted.")
        super()._use(connection, digest, is_first=is_first)


def _chunk_count(value: FileValue) -> int:
    return max(1, -(-value["size"] // CHUNK_BYTES))


def sweep(database: Database) -> None:
    """Remove the files whose last use has ended. If this is cut short, the next one goes on."""
    with database.read() as connection:
        if connection.scalar(_DUE, {"now": time()}) is None:
            return
    while True:
        with database.write() as connection:
            file_uses.exclude_others(connection)
            deadline = monotonic() + SLICE_SECONDS
            while monotonic() < deadline:
                if not _sweep_some(connection, time()):
                    return
        sleep(YIELD_SECONDS)


def _sweep_some(connection: Connection, now: float) -> bool:
    """The expired uses go last, since they are how a half-removed file is found again."""
    if (digest := connection.scalar(_DUE, {"now": now})) is None:
        return False
    given = {"digest": digest, "now": now}
    if connection.scalar(_LIVE, given) is None:
        connection.execute(_DROP_FILE, given)
        if connection.execute(_DROP_CHUNKS, given).rowcount == _CHUNKS_AT_ONCE:
            return True
    connection.execute(_DROP_USES, given)
    return True
