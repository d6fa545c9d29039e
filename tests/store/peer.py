"""Another process on the same database: `python -m tests.store.peer DATABASE ACT SETTINGS`.

With `skew`, its clock is that many seconds ahead. With `lease`, it is given up on that soon.
"""

import json
import os
import sys
import time


def say(what):
    print(json.dumps(what), flush=True)


def wait(what):
    say(what)
    sys.stdin.readline()


def chain(middle):
    from tests.engine.graphs import draw

    return draw("START>a>b>c", b=middle)


def drive(target):
    from studio import Store

    def middle(state):
        wait("in b")
        return {"log": "b of the peer"}

    say(chain(middle).compile(Store(target)).invoke(thread_id="t").status)


def hog(target):
    """Holds the interpreter's lock in a C call until a line comes, so that no lease is renewed."""
    import ctypes

    from studio import Store

    def middle(state):
        say("in b")
        ctypes.PyDLL(None).getchar()
        return {"log": "b of the peer"}

    say(chain(middle).compile(Store(target)).invoke(thread_id="t").status)


def half_save(target):
    """Waits before the third chunk of a file."""
    from studio.store.database import Database
    from studio.store.files import StoredFiles

    database, writes = Database(target), iter(range(99))
    write = database.write
    database.write = lambda: (next(writes) == 2 and wait("half"), write())[1]
    say(StoredFiles(database).save(bytes(range(256)) * 20_000, "big.bin"))


def open_first(target):
    import alembic.command  # noqa: F401

    import studio.store.database  # noqa: F401
    from studio import Store

    wait("loaded")
    say(chain({}).compile(Store(target)).invoke().status)


def ask(target):
    from studio import Store
    from tests.engine.graphs import draw

    say(
        draw("START>ok", ok={"kind": "approval", "timeout": 300})
        .compile(Store(target))
        .invoke(thread_id="t")
        .status
    )


def lock(target, *, within_statement=False):
    """Stops where a driver stops if it freezes in the middle of a commit."""
    from contextlib import nullcontext

    from studio.store.database import Database

    database = Database(target)
    with database.write() as connection:
        driver = connection.connection.driver_connection
        with driver.pipeline() if within_statement else nullcontext():
            driver.execute("UPDATE studio_threads SET name = 'of the peer' RETURNING id").fetchall()
            wait("locked")
    say("committed")


if __name__ == "__main__":
    target, act, settings = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    skew, true_time = settings.pop("skew", 0), time.time
    time.time = lambda: true_time() + skew

    from studio import StudioError

    os.environ["STUDIO_LEASE_SECONDS"] = str(settings.pop("lease", 10))
    try:
        globals()[act](target, **settings)
    except StudioError as error:
        say(type(error).__name__)
