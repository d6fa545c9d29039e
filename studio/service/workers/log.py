"""Passing on what workers write to their output, without the secrets in it.

Child processes and native code write past Python's streams. It is read here and not in the worker, where
code that holds the interpreter would fill the pipe and wait for ever.
"""

from __future__ import annotations

import codecs
import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from studio.errors import AgentError
from studio.secrets import RedactedStream, dotenv

_CLOSING_SECONDS = 0.5  # a daemon that a node has started may hold the pipe open for good


class WorkersLog:
    def __init__(self, folder: Path) -> None:
        reading, self.pipe = os.pipe()
        self._relay = Thread(target=_relay, args=(reading, folder), name="studio-workers-log", daemon=True)
        self._relay.start()

    def close(self) -> None:
        os.close(self.pipe)
        self._relay.join(_CLOSING_SECONDS)


def _relay(pipe: int, folder: Path) -> None:
    decoder, log = codecs.getincrementaldecoder("utf-8")("replace"), RedactedStream(_log)
    while chunk := os.read(pipe, 65536):
        with suppress(AgentError):
            dotenv(folder)  # so that its secrets are known
        log.write(decoder.decode(chunk))
    log.finish()
    os.close(pipe)


def _log(text: str) -> None:
    with suppress(OSError, ValueError):  # the pipe has to be emptied even if the log has closed
        print(text, end="", file=sys.stderr, flush=True)
