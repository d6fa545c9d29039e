"""Like `peer.py`, for what only a SQLite store has to bear."""

import json
import os
import sqlite3
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from studio import Channel, Store, StudioError
from studio.store.database import Database
from tests.engine.graphs import draw
from tests.store.peer import say, wait

STEPS = 400


def open_every_file(target):
    for file in Path(target).parent.iterdir():
        with suppress(FileNotFoundError):
            file.open("rb").close()


def counting():
    """Each step writes enough for the log to be checkpointed and begun again many times in a run."""
    return draw(
        "START>again again>a:body",
        again={"kind": "loop", "times": STEPS},
        a=lambda state: {"log": f"{len(state['log']):<20000}"},
    )


def index(target):
    def a(state):
        open_every_file(target)
        wait("indexed")
        return {"log": "a"}

    draw("START>a>b>c", a=a, c=lambda state: wait("in c")).compile(Store(target)).invoke(thread_id="t")


def index_all_the_time(target, name):
    def keep_opening():
        while True:
            open_every_file(target)

    runner = counting().compile(Store(target))
    threading.Thread(target=keep_opening, daemon=True).start()
    sys.setswitchinterval(1e-4)
    wait("ready")
    say(runner.invoke(thread_id=name).status)


def read_slowly(target):
    with Database(target).read() as connection:
        connection.exec_driver_sql("SELECT count(*) FROM studio_threads").all()
        open_every_file(target)
        wait("reading")
        say(connection.exec_driver_sql("SELECT count(*) FROM studio_records").scalar())
        say(connection.exec_driver_sql("PRAGMA integrity_check").scalar())


def write_slowly(target, fork=False):
    with Database(target).write():
        open_every_file(target)
        if not fork:
            wait("writing")
        elif os.fork() == 0:
            wait("forked")
            os._exit(0)
        else:
            os.wait()


def write_without_a_break(target):
    database = Database(target)
    with database.write():
        say("writing")
    while True:
        with database.write():
            time.sleep(0.05)


def endless(tell):
    def a(state, ctx):
        tell(ctx.thread_id, state["n"])
        return {"n": state["n"] + 1}

    return draw("START>a>a", {"n": Channel(default=0)}, settings={"max_iterations": 10**6}, a=a)


def many_endless_runs(target, count):
    def tell(*what):
        os.write(1, f"{json.dumps(what)}\n".encode())  # in one piece, whenever the kill comes

    runner = endless(tell).compile(Store(target))
    for number in range(count):
        threading.Thread(target=runner.invoke, kwargs={"thread_id": str(number)}).start()


def write_as_another_program(target):
    connection = sqlite3.connect(target, isolation_level=None)
    connection.execute("BEGIN IMMEDIATE")
    wait("writing")


def fail_to_store(target):
    """Loses its store within a node, and lives on."""
    try:
        draw("START>a", a=lambda state: wait("in a")).compile(Store(target)).invoke(thread_id="t")
    except StudioError as error:
        wait(str(error))


def run_in_a_fork(target):
    store = Store(target)
    runner = draw("START>a>b", b=lambda state: wait("in b")).compile(store)
    if os.fork() == 0:
        sys.stdin.readline()
        runner.invoke(thread_id="t")
        os._exit(0)
    store.close()
    say("closed")
    os.wait()


if __name__ == "__main__":
    globals()[sys.argv[2]](sys.argv[1], **json.loads(sys.argv[3]))
