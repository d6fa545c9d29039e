"""A worker: a process that waits, with the engine loaded, for one thread. It drives that and exits."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TextIO

from studio.errors import StudioError, ThreadBusy
from studio.graph.fields import Json
from studio.graph.python.projects import open_project
from studio.runtime import versions
from studio.runtime.crash_output import CrashOutput
from studio.runtime.driving import drive
from studio.runtime.printing import keeping_prints
from studio.runtime.stdio import use_utf8
from studio.sdk.built import bundle_of
from studio.secrets import redact
from studio.service.workers.processes import exit_promptly
from studio.store import rows
from studio.store.database import Database


def work(orders: TextIO) -> NoReturn:
    """Drive the thread that the order names. The process's first stdout is the file for `CrashOutput`."""
    code = 1
    try:
        crash_output = CrashOutput(os.fdopen(os.dup(1), "wb", buffering=0))
        os.dup2(2, 1)
        sys.stdout = os.fdopen(1, "w", buffering=1, encoding="utf-8", closefd=False)  # the old one would seek
        use_utf8()
        order = orders.readline()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)  # so that `input()` fails, and does not wait for ever
        if order:
            _drive(crash_output, **json.loads(order))
        code = 0
    except ThreadBusy:
        code = 0
    except StudioError as error:
        print(redact(str(error)), file=sys.stderr)
    except BaseException:
        print(redact(traceback.format_exc()), file=sys.stderr)
    finally:
        exit_promptly(code)


def _drive(crash_output: CrashOutput, target: str, folder: str, thread_id: str, server: Json) -> None:
    database = Database(target, Path(folder))
    with database.read() as connection:
        if (row := rows.find(connection, thread_id)) is None:
            return
        home = versions.home_of(database, connection, row)
    open_project(home)
    with suppress(OSError):
        os.chdir((home / row.graph).parent if row.graph else folder)
    importlib.invalidate_caches()  # a package may have been installed since this process began
    with keeping_prints(crash_output.note):
        drive(database, thread_id, cancel_on_stop=True, built=bundle_of, server=server)


if __name__ == "__main__":
    work(sys.stdin)
