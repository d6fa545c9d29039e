"""Keeping what each node prints with its step, for a process that nobody watches."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

from studio.engine.attempt import Attempt, current_attempt
from studio.engine.failures import MAX_TEXT
from studio.secrets import redact


class _Tap:
    def __init__(self, stream: TextIO, on_print: Callable[[Attempt], None]) -> None:
        self._stream, self._on_print = stream, on_print
        self._pid = os.getpid()

    def write(self, text: str) -> int:
        attempt = current_attempt.get() if os.getpid() == self._pid else None  # a fork's copy is not stored
        if attempt is None or attempt.given_up:  # on import, or by what a node left running: log it
            self._stream.write(redact(text))
            return len(text)
        attempt.printed += text
        if len(attempt.printed) > 4 * MAX_TEXT:  # the middle is cut later, well away from this seam
            attempt.printed = attempt.printed[:MAX_TEXT] + attempt.printed[-MAX_TEXT:]
        self._on_print(attempt)
        return len(text)

    def writelines(self, lines: list[str]) -> None:
        self.write("".join(lines))

    @property
    def buffer(self) -> BinaryIO:
        """One of its own each time: a wrapper around it closes it when that is collected."""
        return open(self._stream.fileno(), "wb", buffering=0, closefd=False)

    def detach(self) -> BinaryIO:
        return self.buffer

    def close(self) -> None:
        """Later runs need the stream."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def keeping_prints(on_print: Callable[[Attempt], None] = lambda attempt: None) -> Iterator[None]:
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = _Tap(sys.stdout, on_print), _Tap(sys.stderr, on_print)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams
