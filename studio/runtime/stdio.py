"""The standard streams of our own processes, on which any text can be printed whatever the locale is."""

from __future__ import annotations

import io
import sys
from contextlib import suppress

from studio.graph.python.spawning import call_in_children


def use_utf8() -> None:
    """Files and pipes carry UTF-8. A terminal keeps its encoding, and gets an escape for what that lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if isinstance(sys.stdin, io.TextIOWrapper):
        with suppress(ValueError):  # it is closed, or has been read from
            if not sys.stdin.isatty():
                sys.stdin.reconfigure(encoding="utf-8", errors=sys.stdin.errors)
    call_in_children(use_utf8)
