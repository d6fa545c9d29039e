"""`env.NAME` in the templates of an `http` node and of an MCP server's headers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from studio.errors import ExpressionError
from studio.graph.expressions.templates import render
from studio.secrets import Variables, redact


class Environment(Mapping[str, str]):
    """The environment's variables, which a template can read by name but not list."""

    def __init__(self, folder: Path) -> None:
        self._variables = Variables(folder)
        self._read: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        if (value := self._variables.secret_or_address(str(name))) is None:
            raise ExpressionError(f"{name} is not set. Set it in the environment or in the project's .env.")
        self._read[value] = name
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def masked(self, text: str) -> str:
        """Hide the values that were read, even those that `redact` leaves."""
        for value in sorted(self._read, key=len, reverse=True):
            text = text.replace(value, f"[{self._read[value]}]")
        return redact(text)


def render_headers(headers: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, str]:
    return {name: render(value, values).strip() for name, value in headers.items()}


def header_fault(headers: Mapping[str, str]) -> str | None:
    """Why the headers cannot be sent. The client's own error would quote the value."""
    for name, value in headers.items():
        if not all(text.isascii() and text.isprintable() for text in (name, value)):
            return f'The header "{name}" holds a line break or other text that no header can.'
    return None
