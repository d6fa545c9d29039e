"""The connection between a server and one of its workers: lines of JSON, over a socket on loopback.

A socket works on every system, and needs nothing of the supervisor that stands between the two.
Messages only say that something has happened. What counts is in the store.
"""

from __future__ import annotations

import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeAlias

Message: TypeAlias = list[Any]  # its name, and then its arguments

_LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 1.0


class Link:
    """Sending never blocks, so a worker that hangs holds nobody up."""

    def __init__(self) -> None:
        self._outbox: SimpleQueue[Message | None] = SimpleQueue()
        self._closed = False

    def send(self, *message: object) -> None:
        self._outbox.put(list(message))

    def close(self) -> None:
        """The other side gets what was sent, and then the end."""
        self._closed = True
        self._outbox.put(None)

    def _talk(self, connection: socket.socket) -> Iterator[Message]:
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        Thread(target=self._write, args=(connection,), name="studio-link", daemon=True).start()
        with suppress(OSError, ValueError), connection, connection.makefile("rb") as lines:
            yield from map(json.loads, lines)

    def _write(self, connection: socket.socket) -> None:
        with suppress(OSError):
            while (message := self._outbox.get()) is not None:
                connection.sendall(f"{json.dumps(message)}\n".encode())
            connection.shutdown(socket.SHUT_WR)


class ServerEnd(Link):
    """Listens for the one process that knows its `address`, which includes a secret."""

    def __init__(self) -> None:
        super().__init__()
        self._listener = socket.create_server((_LOOPBACK, 0))
        self._listener.settimeout(_PATIENCE_SECONDS)
        self.address = self._listener.getsockname()[1], secrets.token_hex()

    def messages(self) -> Iterator[Message]:
        with self._listener:
            connection = self._accept()
        return self._talk(connection) if connection else iter(())

    def _accept(self) -> socket.socket | None:
        secret = self.address[1].encode()
        while not self._closed:
            with suppress(OSError), self._listener.accept()[0] as connection:
                connection.settimeout(_PATIENCE_SECONDS)
                if secrets.compare_digest(connection.recv(len(secret)), secret):
                    return connection.dup()
        return None


class WorkerEnd(Link):
    def __init__(self, port: int, secret: str) -> None:
        super().__init__()
        self._connection = socket.create_connection((_LOOPBACK, port))
        self._connection.sendall(secret.encode())

    def messages(self) -> Iterator[Message]:
        # The server ends a worker whose link has closed, so it stays open for the `atexit` handlers.
        return self._talk(self._connection.dup())
