"""Which stored files a caller may read, or give to a thread. To know a file's SHA-256 is not enough.

All of it blocks on the database.
"""

from __future__ import annotations

import json

from studio.errors import Forbidden
from studio.service import approvals
from studio.service.rights import Caller
from studio.store import file_uses, pauses
from studio.store.database import Database
from studio.store.reach import EVERYTHING, Reach


def may_read_file(database: Database, caller: Caller, digest: str) -> bool:
    """It uploaded the file, or may read a thread that uses it, or may answer a pause that shows it."""
    if (reach := caller.reach("read")) == EVERYTHING:
        return True
    with database.read() as connection:
        if caller.uploader is not None and file_uses.is_upload_of(connection, digest, caller.uploader):
            return True
        if connection.scalar(file_uses.threads_using(digest).where(*reach.threads()).limit(1)) is not None:
            return True
        if not caller.may_ever("answer"):
            return False
        asking = pauses.in_inbox(connection, file_uses.threads_using(digest), Reach(caller.graphs))
    return any(caller.may("answer", pause=each) and digest in _shown(database, each) for each in asking)


def require_files(database: Database, caller: Caller, given: object) -> None:
    """A thread uses each file that its values mention, even within a text, and so would open it."""
    if caller.reach("read") == EVERYTHING:
        return
    for digest in _mentioned(given):
        with database.read() as connection:
            is_stored = file_uses.size_of(connection, digest) is not None
        if is_stored and not may_read_file(database, caller, digest):
            raise Forbidden(
                f"The file with the SHA-256 {digest} is not this token's. Upload it with POST /api/files."
            )


def _shown(database: Database, pause_id: str) -> set[str]:
    if view := approvals.view_of(database, pause_id):
        return _mentioned([view.entry.pause.data, view.shown, view.editable])
    entry = approvals.entry_of(database, pause_id)
    return _mentioned(entry and [entry.pause.data, entry.answer])


def _mentioned(value: object) -> set[str]:
    return file_uses.mentioned(json.dumps(value, default=str))
