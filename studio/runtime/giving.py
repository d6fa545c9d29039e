"""How the files among a person's values go into a thread."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self, TypeVar
from uuid import uuid4

from studio.engine.files import Content
from studio.errors import StoreError
from studio.graph.file_values import FileValue
from studio.runtime.given_files import files_given, with_paths
from studio.store import file_uses, rows
from studio.store.database import Connection, Database
from studio.store.files import HELD_SECONDS, HeldFiles

T = TypeVar("T")


class Giving:
    """Pass each value through `take`, and then store them in `write`. If either fails, no new file stays."""

    def __init__(self, database: Database, by: str | None = None) -> None:
        self._database, self._by = database, by
        self._files: HeldFiles | None = None
        self._saved: set[str] = set()
        self._given: list[FileValue] = []

    def take(self, value: T) -> T:
        """The value with each `Path` saved, and a file's value in its place."""
        value = with_paths(value, self.save)
        self._given += files_given(value)
        return value

    def save(self, data: Content, name: str | None = None, media_type: str | None = None) -> FileValue:
        self._files = self._files or HeldFiles(self._database, f"input {uuid4().hex}", HELD_SECONDS)
        self._saved.add((value := self._files.save(data, name, media_type))["sha256"])
        return value

    @contextmanager
    def write(self, thread_id: str) -> Iterator[Connection]:
        """A transaction at whose end the thread uses the files. It fails if one is not in the store."""
        with self._database.write() as connection:
            yield connection
            if self._given:
                holder = file_uses.of_thread(rows.require(connection, thread_id).key)
                file_uses.hold(connection, holder, self._given, not_uploaded=self._saved, by=self._by)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._files is not None:
            with suppress(StoreError):  # they expire anyway
                self._files.release()
