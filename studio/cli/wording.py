"""How values, nodes and commands are written out for a person."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from collections.abc import Sequence

from studio.graph.fields import Json
from studio.graph.file_values import FileValue, is_file
from studio.secrets import in_brief
from studio.text.file_names import plain_name
from studio.text.wording import size_of

_COLOURS = {"completed": "green", "failed": "red", "crashed": "red", "running": "cyan", "ready": "cyan"}


def in_full(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def only_files(value: Json) -> list[FileValue]:
    """The files, if the value is one or a list of nothing else."""
    items = value if isinstance(value, list) else [value]
    return items if all(map(is_file, items)) else []


def to_read(value: Json) -> str:
    """`in_full`, but with a line for each file."""
    lines = (f"{plain_name(f['name'])} ({f['media_type']}, {size_of(f['size'])})" for f in only_files(value))
    return "\n".join(lines) or in_full(value)


def at_a_glance(value: Json) -> str:
    """`in_brief`, but with only the name of each file."""
    names = [file["name"] for file in only_files(value)]
    return in_brief(names[0] if is_file(value) else names or value)


def coloured(status: str) -> tuple[str, str]:
    return status, _COLOURS.get(status, "yellow")


def command_line(words: Sequence[str]) -> str:
    """Quoted for the system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
