"""A database of revision 0001, on SQLite or PostgreSQL.

Run as a module, this kills an upgrade of the given database at each of its statements in turn.
The first release wrote `revision_0001/studio.db` by running the graph and the rows beside it.
"""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Engine, MetaData, NullPool, create_engine, event, insert, select
from sqlalchemy.exc import OperationalError

from studio.store import migrations
from studio.store.database import Database

FIXTURE = Path(__file__).with_name("revision_0001")


def engine_of(target):
    url = target.replace("postgresql:", "postgresql+psycopg:") if "://" in target else f"sqlite:///{target}"
    return create_engine(url, poolclass=NullPool)


def tables_of(connection):
    metadata = MetaData()
    metadata.reflect(connection)
    return metadata.tables


def contents(target):
    """Every row of every table."""
    with engine_of(target).connect() as connection:
        return {
            name: [
                dict(row) for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()
            ]
            for name, table in tables_of(connection).items()
        }


def is_locked(target):
    """Whether another process is in a transaction that would hold an upgrade up."""
    tries = (
        ["LOCK TABLE studio_threads NOWAIT"]
        if "://" in target
        else ["PRAGMA busy_timeout=0", "BEGIN IMMEDIATE"]
    )
    try:
        with engine_of(target).connect() as connection:
            for statement in tries:
                connection.exec_driver_sql(statement)
    except OperationalError:
        return True
    return False


def restore(target, folder):
    """Copy the fixture's project to `folder`, and its database to `target`."""
    shutil.copytree(FIXTURE, folder, ignore=shutil.ignore_patterns("__pycache__"))
    if "://" not in target:
        shutil.copy(folder / "studio.db", target)
        return
    stored = contents(str(folder / "studio.db"))
    with engine_of(target).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0001")
        for name, table in tables_of(connection).items():
            if name != migrations.VERSION_TABLE:
                connection.execute(insert(table), stored[name])
        for table, key in (("studio_threads", "key"), ("studio_ledger", "id")):
            connection.exec_driver_sql(f"SELECT setval('{table}_{key}_seq', max({key})) FROM {table}")


def _upgrade_and_die(target, statements):
    seen = count(1)

    @event.listens_for(Engine, "after_cursor_execute")
    def die(*_):
        if next(seen) == statements:
            os.kill(os.getpid(), signal.SIGKILL)

    Database(target)


def kill_at_every_statement(target):
    """Gives the number of upgrades that were killed before one got through."""
    before = contents(target)
    for statements in count(1):
        if (pid := os.fork()) == 0:
            _upgrade_and_die(target, statements)
            os._exit(0)
        if (code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) == 0:
            break
        assert code == -signal.SIGKILL
        assert contents(target) == before, f"after statement {statements}"
    return statements - 1


if __name__ == "__main__":
    print(kill_at_every_statement(sys.argv[1]))
