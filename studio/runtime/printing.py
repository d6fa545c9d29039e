"""Keeping what each node prints with its step, for a process that nobody watches."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from studio.agents.secrets import redact
from studio.engine.attempt import current_attempt
from studio.engine.failures import MAX_TEXT


class _Tap:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        attempt = current_attempt.get()
        if attempt is None:
            return self._stream.write(redact(text))  # on import, or from a node's own thread: this is a log
        attempt.printed += text
        if len(attempt.printed) > 4 * MAX_TEXT:  # the middle is cut later, well away from this seam
            attempt.printed = attempt.printed[:MAX_TEXT] + attempt.printed[-MAX_TEXT:]
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def keeping_prints() -> Iterator[None]:
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = _Tap(sys.stdout), _Tap(sys.stderr)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams
