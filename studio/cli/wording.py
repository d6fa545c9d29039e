"""How values, nodes and commands are written out for a person."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from collections.abc import Sequence

_COLOURS = {"completed": "green", "failed": "red", "crashed": "red", "running": "cyan", "ready": "cyan"}


def in_full(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def coloured(status: str) -> tuple[str, str]:
    return status, _COLOURS.get(status, "yellow")


def command_line(words: Sequence[str]) -> str:
    """Quoted for the system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
