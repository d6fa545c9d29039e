"""Stored snapshots: at most one for a thread. One that is damaged or in another format counts as missing."""

from __future__ import annotations

from zlib import crc32

from pydantic_core import to_json
from sqlalchemy import Connection, LargeBinary, bindparam, cast, insert, select, update

from studio.engine.snapshot import FORMAT
from studio.graph.fields import Json
from studio.store.codec import loads
from studio.store.rows import REPLAYED, ThreadRow
from studio.store.tables import RECORDS, SNAPSHOTS, THREADS

_ITS = SNAPSHOTS.c.thread == bindparam("key")
_LOAD = select(SNAPSHOTS.c.seq, SNAPSHOTS.c.checksum, cast(SNAPSHOTS.c.data, LargeBinary)).where(
    _ITS, SNAPSHOTS.c.format == FORMAT, SNAPSHOTS.c.seq > bindparam("beyond")
)
_REPLACE = update(SNAPSHOTS).where(_ITS)
# Not simply the last record: streamed text is deleted in time, and its numbers may then be used again.
_LAST_REPLAYED = (
    select(RECORDS.c.seq)
    .where(RECORDS.c.thread == bindparam("key"), RECORDS.c.kind.in_(REPLAYED))
    .order_by(RECORDS.c.seq.desc())
    .limit(1)
)
_PLACE = (
    select(_LAST_REPLAYED.scalar_subquery())
    .where(THREADS.c.key == bindparam("key"), THREADS.c.lease == bindparam("lease"))
    .with_for_update(of=THREADS)
)


def encoded(snapshot: Json) -> bytes | None:
    """`None` if it holds half a surrogate pair, which might not read back as it does from the journal."""
    try:
        return to_json(snapshot)
    except ValueError:
        return None


def save(connection: Connection, row: ThreadRow, data: bytes) -> int | None:
    """Store the snapshot of the journal as it stands, unless the row's lease is lost. Gives its `seq`."""
    seq: int | None = connection.scalar(_PLACE, {"key": row.key, "lease": row.lease})
    if seq is not None:
        values = {"seq": seq, "format": FORMAT, "checksum": _checksum(row, seq, data), "data": data}
        if not connection.execute(_REPLACE, {"key": row.key, **values}).rowcount:
            connection.execute(insert(SNAPSHOTS), {"thread": row.key, **values})
    return seq


def load(connection: Connection, row: ThreadRow, beyond: int = 0) -> tuple[int, Json] | None:
    """The number of the last record that the thread's snapshot takes in, if that lies `beyond`, and it."""
    for seq, checksum, data in connection.execute(_LOAD, {"key": row.key, "beyond": beyond}).all():
        if checksum == _checksum(row, seq, data):
            return seq, loads(data.decode())
    return None


def _checksum(row: ThreadRow, seq: int, data: bytes) -> int:
    return crc32(data, crc32(f"{row.salt} {seq}".encode()))
