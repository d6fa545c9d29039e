"""`Store`: where a runner keeps its threads."""

from __future__ import annotations

import os
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

from studio.errors import InputError
from studio.store.location import project_folder

if TYPE_CHECKING:
    from studio.engine.files import Files
    from studio.store.database import Database


class Store:
    """A database of threads: a SQLite path, `":memory:"` or a URL. By default, the one the editor shows."""

    def __init__(self, target: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(target, str | os.PathLike | None):
            raise InputError(f'{target!r:.80} is not a database. Give a path, ":memory:" or a URL.')
        self._target = target
        self._opening = Lock()
        self._database: Database | None = None
        if target is not None:
            self._open(None)

    def _open(self, graph_file: Path | None) -> Database:
        """Open the database once. As on the command line, the first graph's file locates the project."""
        with self._opening:  # Runs that start together must not each open a database.
            if self._database is None:
                from studio.store.database import Database

                folder = project_folder(graph_file) if self._target is None else None
                self._database = Database(self._target, folder)
            return self._database

    @property
    def files(self) -> Files:
        """The files of its threads: `read(value)` gives a file's bytes."""
        from studio.store.files import StoredFiles

        return StoredFiles(self._open(None))

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({self._database.backend.shown!r})" if self._database else "Store()"
