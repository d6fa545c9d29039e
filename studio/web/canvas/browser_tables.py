"""The tables that the browser holds a copy of. Only the rows that differ from its copy are sent."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any


class BrowserTables:
    """Gathers changed rows and calls into one message. `None` as a row's value removes the row."""

    def __init__(self, send: Callable[[dict[str, Any]], object]) -> None:
        self._send = send
        self._tables: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._unsent: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._calls: list[dict[str, Any]] = []
        self._timer: asyncio.Handle | None = None
        self._listening = False

    @property
    def is_waiting(self) -> bool:
        """Whether a message is about to be sent."""
        return self._timer is not None

    def start(self) -> None:
        """Send everything, once the browser has an empty canvas ready."""
        self._listening = True
        self._unsent = defaultdict(dict, {name: dict(rows) for name, rows in self._tables.items()})
        self.flush()

    def patch(self, table: str, rows: Mapping[str, Any], *, within: float = 0) -> None:
        """Change some rows. The message may wait `within` seconds for further changes."""
        known = self._tables[table]
        changed = {key: row for key, row in rows.items() if (old := known.get(key)) is not row and old != row}
        for key, row in changed.items():
            if row is None:
                del known[key]
            else:
                known[key] = row
        if changed:
            self._unsent[table].update(changed)
            self._send_within(within)

    def replace(self, table: str, rows: Mapping[str, Any], *, within: float = 0) -> None:
        self.patch(table, {**dict.fromkeys(self._tables[table].keys() - rows.keys()), **rows}, within=within)

    def call(self, call: str, **arguments: Any) -> None:
        """Have the browser do something, once it has the rows changed so far."""
        self._calls.append({"call": call, **arguments})
        self._send_within(0)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        message: dict[str, Any] = {name: list(rows.items()) for name, rows in self._unsent.items()}
        if self._calls:
            message["calls"] = self._calls
        self._unsent, self._calls = defaultdict(dict), []
        if message:
            self._send(message)

    def _send_within(self, seconds: float) -> None:
        if not self._listening or (self._timer and seconds):
            return
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self.flush)
