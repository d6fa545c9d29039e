"""Tickets, with which a tab that was open before a restart gets the new token's cookie.

Each start makes one, and gives it only to holders of its token. A tab keeps it in its session storage, which
unlike a cookie goes to no other port and ends with the tab. The project holds only digests, so reading its
files opens nothing.
"""

from __future__ import annotations

import hashlib
import os
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import time

from pydantic import TypeAdapter

_STARTS = 8  # A sleeping tab may miss a few.
_SECONDS = 30 * 24 * 3600
_ISSUED = TypeAdapter(dict[str, float])


class Tickets:
    """Makes this start's ticket, and knows those of earlier starts in this folder and on this port."""

    def __init__(self, folder: Path, port: int) -> None:
        self._file = folder / ".studio" / "tickets.json"
        # A file that came with a download or a copy must not choose who gets in.
        self._place = f"{self._file.parent.stat().st_ino} {port} ".encode() + bytes(folder)
        self.current = secrets.token_urlsafe(24)
        latest = [*self._read().items(), (self._digest(self.current), time())][-_STARTS:]
        with suppress(OSError):  # Tabs then ask for the token after a restart.
            self._write(dict(latest))

    def admits(self, ticket: str) -> bool:
        return self._digest(ticket) in self._read()

    def _digest(self, ticket: str) -> str:
        return hashlib.sha256(self._place + b"\0" + ticket.encode(errors="replace")).hexdigest()

    def _read(self) -> dict[str, float]:
        with suppress(OSError, ValueError):
            status = self._file.lstat()
            if sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o077):
                issued = _ISSUED.validate_json(self._file.read_bytes())
                return {digest: at for digest, at in issued.items() if at > time() - _SECONDS}
        return {}

    def _write(self, issued: dict[str, float]) -> None:
        with tempfile.NamedTemporaryFile(dir=self._file.parent, delete=False) as file:  # for its owner alone
            file.write(_ISSUED.dump_json(issued))
        os.replace(file.name, self._file)
