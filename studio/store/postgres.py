"""PostgreSQL. A transaction that writes to a thread locks that thread's row first.

A process that freezes or is cut off while it holds such a lock loses its connection, and so the lock, in
the time that it takes to lose its lease.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import time
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, inspect
from sqlalchemy.exc import SQLAlchemyError

from studio.errors import StoreError, install_advice
from studio.store import clock

T = TypeVar("T")

CONNECTIONS = 8  # of one process. A run holds one only for the length of a transaction.
BUSY_SECONDS = 15

# The URL's own parameters win. Without these, a server that has gone silent is waited on for hours.
_DEFAULTS = {
    "application_name": "graph-studio",
    "connect_timeout": "10",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": "15000",
}

_NOW = "SELECT date_part('epoch', clock_timestamp())"
_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_NOW}"
_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{BUSY_SECONDS}s'; "
    f"SET LOCAL idle_in_transaction_session_timeout = '{{lease}}s'; {_NOW}"
)
_EVICT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND application_name = current_setting('application_name')
    AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '{lease}s'
    AND pid IN (SELECT pid FROM pg_locks WHERE relation = to_regclass('studio_threads') AND mode ~ '^Row')
"""
_IDENTITY = "SELECT system_identifier, current_database(), current_schema() FROM pg_control_system()"

_LOCK_TIMEOUT = "55P03"
_ADVICE = {
    "authentication failed": "Check the user and the password, in the URL or in PGPASSWORD.",
    "no password supplied": "Give the password in the URL or in PGPASSWORD.",
    'FATAL:  database "': "Create it, as with `createdb`. Graph Studio makes its own tables.",
    "permission denied": "The user needs the right to create and to change tables in this database.",
    "too many": f"Raise max_connections: each process of Graph Studio takes up to {CONNECTIONS}.",
    "lock timeout": "Another process kept a thread locked. Try again: every finished step is kept.",
    "invalid connection option": "Take that parameter out of the URL.",
}
_UNREACHABLE = "Check that the server is up and the address is right. Every finished step is kept."


class Postgres:
    placeholder = "%s"
    row_lock = " FOR UPDATE"
    look_seconds = 0.5

    def __init__(self, url: URL, lease_seconds: float) -> None:
        if "@" in (url.host or ""):  # the host holds the end of the password, so it must not be shown
            raise StoreError("The database's URL is malformed. Write an @ in its password as %40.")
        try:
            import psycopg
        except ImportError:
            raise StoreError(f"PostgreSQL needs an extra. {install_advice('postgres')}") from None
        self.errors: tuple[type[Exception], ...] = (psycopg.Error,)
        self.shown = url.difference_update_query(("password", "sslpassword")).render_as_string()
        self._pid = os.getpid()
        self._write, self._evict = (sql.format(lease=lease_seconds) for sql in (_WRITE, _EVICT))
        self._engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query}),
            # Transactions are begun here, with their settings, in one round trip.
            connect_args={"autocommit": True, "client_encoding": "utf8", "prepare_threshold": None},
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_timeout=4 * BUSY_SECONDS,
            pool_use_lifo=True,
            pool_pre_ping=True,
            use_native_hstore=False,
        )

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[Connection]:
        self._own_the_pool()
        with self._engine.begin() as connection:
            driver: Any = connection.connection.driver_connection
            try:
                asked = time()
                told = driver.execute(self._write if writes else _READ).set_result(-1).fetchone()[0]
                clock.observe(connection.dialect, asked, told, time())
                yield connection
            except Exception as error:
                if driver.closed:
                    connection.invalidate()
                elif getattr(getattr(error, "orig", error), "sqlstate", None) == _LOCK_TIMEOUT:
                    driver.rollback()
                    driver.execute(self._evict)
                raise

    def write(self, work: Callable[[Any], T]) -> T:
        """Call `work` with the driver's own cursor, in a transaction. The server groups commits itself."""
        with self.transaction(writes=True) as connection:
            return work(connection.connection.cursor())

    def _own_the_pool(self) -> None:
        """A forked process must neither use nor close the connections of its parent."""
        if self._pid != os.getpid():
            self._pid = os.getpid()
            self._engine.dispose(close=False)

    def check(self) -> None:
        """Only a request to the server could tell."""

    def lock_schema(self, connection: Connection) -> None:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(
                f"The database {self.shown} is encoded as {encoding}, which cannot hold all text. "
                "Create one with `createdb --encoding=UTF8 --template=template0`."
            )
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('graph-studio schema'))")
        if inspect(connection).has_table("studio_threads"):  # so that no process takes a lease meanwhile
            connection.exec_driver_sql("LOCK TABLE studio_threads")

    def writer(self) -> int | None:
        """No process keeps all others from writing."""
        return None

    def evict_frozen(self) -> None:
        """End the connections that have a thread locked and whose processes froze within a statement.

        The server's own time limit covers only those that froze between two statements.
        """
        with suppress(SQLAlchemyError), self._engine.connect() as connection:
            connection.exec_driver_sql(self._evict)

    def identity(self, connection: Connection) -> str:
        return repr(tuple(connection.exec_driver_sql(_IDENTITY).one()))

    def advice(self, error: BaseException) -> str:
        return next((advice for words, advice in _ADVICE.items() if words in str(error)), _UNREACHABLE)

    def close(self) -> None:
        self._own_the_pool()
        self._engine.dispose()
