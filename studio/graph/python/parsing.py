"""Parsing Python without warnings, safely from any thread. Every parse goes through here."""

from __future__ import annotations

import ast
import threading
import warnings
from contextlib import suppress
from typing import Any

# A file name for parsing users' text without Python's warnings. `catch_warnings` is not safe with threads.
QUIET = "<studio>"
warnings.filterwarnings("ignore", module=QUIET)

_RETRIES = 5
_lock = threading.RLock()


def parse_module(source: str | bytes) -> ast.Module:
    tree: ast.Module = _parse(source, "exec")
    return tree


def parse_expression(source: str) -> ast.expr:
    tree: ast.Expression = _parse(source, "eval")
    return tree.body


def _parse(source: str | bytes, mode: str) -> Any:
    """`ast.parse`, guarded against another parse that starts meanwhile.

    Early releases of Python 3.11, Debian 12's among them, raise `SystemError` when a garbage collection lets
    that happen (CPython gh-106905). Our own parses take turns. Those of libraries and of the `traceback`
    module cannot be made to, so a parse that one of them disturbed is repeated.
    """
    with _lock:
        for _ in range(_RETRIES):
            with suppress(SystemError):
                return ast.parse(source, QUIET, mode)
        return ast.parse(source, QUIET, mode)
