"""An open database: its transactions, its schema, and its failures in plain words."""

from __future__ import annotations

import os
import re
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection as Connection
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from studio.errors import StoreError
from studio.store import leases, migrations
from studio.store.location import default_target, project_folder
from studio.store.postgres import Postgres
from studio.store.sqlite import MEMORY, Sqlite

_PREAMBLE = re.compile(r"^connection failed: (connection to server .*? failed: )?(FATAL: +)?")  # libpq's


class Database:
    """`target` is a SQLite path, `:memory:` or a URL. Threads' paths start from the project `folder`."""

    def __init__(
        self,
        target: str | os.PathLike[str] | None = None,
        folder: Path | None = None,
        *,
        may_create: bool = True,
    ) -> None:
        self.folder = (folder or project_folder()).resolve()
        self.target = default_target(self.folder) if target is None else os.fspath(target)
        self.lease_seconds = leases.lease_seconds()
        self.on_records: Callable[[str], None] = lambda thread_id: None
        """Hears of each commit of a thread's driver in this process. It must be quick, and must not raise."""
        self.backend = self._open(folder is None, may_create)
        self.failures: tuple[type[Exception], ...] = (SQLAlchemyError, *self.backend.errors)
        weakref.finalize(self, self.backend.close)
        self._migrate()

    def _open(self, infer_folder: bool, may_create: bool) -> Sqlite | Postgres:
        path = self.target
        if "://" in path:
            try:
                url = make_url(path)
            except (ArgumentError, ValueError):
                raise StoreError(
                    "The database's URL is malformed. It looks like postgresql://user@host/name."
                ) from None
            if url.get_backend_name() in ("postgresql", "postgres"):
                return Postgres(url, self.lease_seconds)
            if url.get_backend_name() != "sqlite":
                raise StoreError(
                    f"A {url.drivername} database cannot be used. Give a SQLite path or postgresql://..."
                )
            path = url.database or MEMORY
        if path != MEMORY:
            file = Path(path).expanduser().resolve()
            path = self.target = str(file)
            if infer_folder and file.parent.name == ".studio":
                self.folder = file.parent.parent
        try:
            return Sqlite(path, may_create)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            advice = "Allow writing to its folder, or choose another database."
            raise StoreError(f"The database {path} cannot be created: {cause}. {advice}") from error

    def _migrate(self) -> None:
        with self.read() as connection:
            if self._revision(connection) == migrations.REVISIONS[-1]:
                return
        with self.write() as connection:
            self.backend.lock_schema(connection)
            revision = self._revision(connection)  # again, since another process may have upgraded it
            if revision not in (None, migrations.REVISIONS[-1]):
                self._refuse_if_driven(connection)
            migrations.upgrade(connection)

    def _revision(self, connection: Connection) -> str | None:
        revision = migrations.revision_of(connection)
        if revision is not None and revision not in migrations.REVISIONS:
            raise StoreError(
                f"The database {self.backend.shown} was written by a newer release of Graph Studio, "
                "and was left as it is. Upgrade Graph Studio, or choose another database."
            )
        return revision

    def _refuse_if_driven(self, connection: Connection) -> None:
        """An upgrade would keep an older release's run from storing the calls that it has paid for."""
        for thread_id, pid in leases.alive(connection):
            raise StoreError(
                f"The database {self.backend.shown} needs an upgrade, but an older release of Graph Studio "
                f'is running thread "{thread_id}" in process {pid}. Nothing was changed. '
                "Let that run finish or stop it, then try again."
            )

    def failure(self, error: Exception) -> StoreError:
        cause = getattr(error, "orig", None) or error
        said = _PREAMBLE.sub("", str(cause).partition("\n")[0]).rstrip(".")
        return StoreError(
            f"The database {self.backend.shown} failed: {said}. {self.backend.advice(cause)}".strip()
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view."""
        try:
            with self.backend.transaction(writes=False) as connection:
                yield connection
        except self.failures as error:
            raise self.failure(error) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        try:
            with self.backend.transaction(writes=True) as connection:
                yield connection
        except self.failures as error:
            raise self.failure(error) from error

    def check(self) -> None:
        """Raises `StoreError` if it is plain, without waiting, that a write would fail."""
        try:
            self.backend.check()
        except self.failures as error:
            raise self.failure(error) from error

    def close(self) -> None:
        self.backend.close()
