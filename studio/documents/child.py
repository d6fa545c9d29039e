"""The process that parses files. `isolation` runs it as a script, so that it loads no more than a job needs.

It reads pickled calls from its input, and answers each with a pickled outcome and value.
"""

from __future__ import annotations

import os
import pickle
import signal
import sys
import warnings
from contextlib import suppress

SCRIPT = __file__


def send(pipe: int, message: bytes) -> None:
    rest = memoryview(message)
    while rest:
        rest = rest[os.write(pipe, rest) :]


def _confine(memory: int, lifeline: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # a parent that drains still wants its answer
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "win32":
        return
    import fcntl
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # it is lower already, or the system has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    # Only the parent holds the pipe's other end. When that closes, Linux ends this process with SIGIO,
    # even inside a parser that holds the GIL. PR_SET_PDEATHSIG would do so when the parent's thread ends.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _answer() -> bytes:
    from studio.errors import StudioError

    try:
        function, arguments = pickle.load(sys.stdin.buffer)
    except EOFError:
        os._exit(0)
    try:
        return pickle.dumps(("returned", function(*arguments)))
    except StudioError as error:
        return pickle.dumps(("raised", error))
    except MemoryError:
        return pickle.dumps(("memory", None))
    except BaseException as error:  # a panic in Rust is no Exception
        return pickle.dumps(("failed", f"{type(error).__name__}: {error}"[:300]))


def _serve(memory: str, lifeline: str, *path: str) -> None:
    sys.path += [folder for folder in path if folder not in sys.path]
    answers = os.dup(1)
    os.dup2(2, 1)  # what a parser prints must not be taken for an answer
    warnings.simplefilter("ignore")
    _confine(int(memory), int(lifeline))
    while True:
        send(answers, _answer())


if __name__ == "__main__":
    _serve(*sys.argv[1:])
