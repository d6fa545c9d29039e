"""What a parser may do in its process."""

import ctypes
import os
import re
import time
from pathlib import Path

from studio.errors import InputError


def crash():
    ctypes.string_at(0)


def hang(folder):
    """In native code that holds the GIL, once it has said who it is."""
    Path(folder, str(os.getpid())).touch()
    re.match(r"(a+)+$", "a" * 80 + "b")


def wait(folder, until):
    Path(folder, str(os.getpid())).touch()
    while not Path(until).exists():
        time.sleep(0.01)
    return os.getpid()


def talk(value):
    print("a warning", flush=True)
    return value


def refuse():
    raise InputError("Row 3 is wrong.")
