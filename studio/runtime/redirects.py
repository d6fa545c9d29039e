"""In a process that runs share, replacing `sys.stdout` or `sys.stderr` holds only for the code that did it.

Otherwise one node's `redirect_stdout` would capture what other runs print, and two that overlap would leave
a closed file in its place for good.
"""

from __future__ import annotations

import io
import sys
from contextvars import ContextVar
from types import ModuleType
from typing import Any

_STREAMS: dict[str, _Switch] = {}


class _Switch:
    """What `print` finds, since it looks straight into the module's dict."""

    def __init__(self, stream: object) -> None:
        self.usual, self.chosen = stream, ContextVar("studio_stream", default=stream)

    def __getattr__(self, name: str) -> Any:
        stream = self.chosen.get()
        return getattr(io.StringIO() if stream is None else stream, name)


class _Sys(ModuleType):
    # Not properties, which the interpreter may pass over for a module's attributes.
    def __getattribute__(self, name: str) -> Any:
        switch = _STREAMS.get(name)
        return ModuleType.__getattribute__(self, name) if switch is None else switch.chosen.get()

    def __setattr__(self, name: str, value: object) -> None:
        if (switch := _STREAMS.get(name)) is None:
            super().__setattr__(name, value)
        else:
            switch.chosen.set(switch.usual if value is switch else value)


def keep_redirects_apart() -> None:
    """From now until the process ends."""
    _STREAMS.update(stdout=_Switch(sys.stdout), stderr=_Switch(sys.stderr))
    vars(sys).update(_STREAMS)
    sys.__class__ = _Sys
