"""PostgreSQL. A transaction that writes to a thread locks that thread's row first."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, create_engine

from studio.errors import StoreError


class Postgres:
    placeholder = "%s"
    row_lock = " FOR UPDATE"

    def __init__(self, url: URL) -> None:
        try:
            import psycopg
        except ImportError:
            raise StoreError(
                'PostgreSQL needs an extra. Install it with: pip install ".[postgres]"'
            ) from None
        self.errors: tuple[type[Exception], ...] = (psycopg.Error,)
        self.shown = url.render_as_string(hide_password=True)
        self._engine = create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True)

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[Connection]:
        engine = self._engine if writes else self._engine.execution_options(isolation_level="REPEATABLE READ")
        with engine.begin() as connection:
            yield connection

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        with self._engine.begin() as connection:
            yield connection.connection.cursor()

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('graph-studio schema'))")

    def advice(self, error: BaseException) -> str:
        return (
            "Check that the server is up and the address is right, then resume: every finished step is kept."
        )

    def close(self) -> None:
        self._engine.dispose()
