"""Rewrites the paths in parts of a graph that move to another folder, so that they name the same files."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studio.graph.fields import Settings
from studio.graph.kinds import BrokenNode
from studio.graph.python.source import file_of

_FUNCTIONS = ("call", "schema_", "schema", "tools")


class PathMover:
    """With no `origin`, the files are out of reach: paths stay as they are, and are listed in `stranded`."""

    def __init__(self, origin: Path | None, folder: Path) -> None:
        self._origin, self._folder = origin, folder
        self.stranded: dict[str, None] = {}
        """What now means something of the new folder."""
        self.commands: dict[str, None] = {}
        """The commands of MCP servers, which start in their graph's folder."""

    def moved(self, value: Any, key: str = "") -> Any:
        """A graph, a part of one or a setting. Only a setting's own key makes its text a path."""
        if isinstance(value, BrokenNode):
            node = value.model_copy(deep=True)
            node.settings.update({name: self.moved(item, name) for name, item in value.settings.items()})
            return node
        if isinstance(value, Settings):
            settings = {name: self.moved(getattr(value, name), name) for name in type(value).model_fields}
            return value.model_copy(update=settings)
        if isinstance(value, Mapping):
            return {name: self.moved(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.moved(item, key) for item in value]
        if not (value and isinstance(value, str)):
            return value
        if key in _FUNCTIONS:
            return self._function(value)
        if key == "mcp" and not value.startswith(("http://", "https://")):
            return self._command(value)
        return self._file(value, value) if key == "graph" else value

    def _file(self, path: str, shown: str) -> str:
        if os.path.isabs(path):
            return path
        if self._origin is None:
            self.stranded[shown] = None
            return path
        # Also if the file is missing, or one of its name in the new folder would stand in for it.
        return self._relative(self._origin / path.replace("\\", "/"))

    def _relative(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._folder)).as_posix()

    def _function(self, ref: str) -> str:
        where, _, name = ref.strip().rpartition(":")
        if where.endswith(".py"):
            return f"{self._file(where, ref)}:{name}"
        if not all(part.isidentifier() for part in where.split(".")):
            return ref
        was, now = self._origin and file_of(where, self._origin), file_of(where, self._folder)
        if was and was != now:
            return f"{self._relative(was)}:{name}"
        if was != now:
            self.stranded[ref] = None
        return ref

    def _command(self, command: str) -> str:
        try:
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError:
            words = []
        moved = [self._argument(word, is_first=not place) for place, word in enumerate(words)]
        command = command if moved == words else shlex.join(moved)
        self.commands[command] = None
        return command

    def _argument(self, word: str, *, is_first: bool) -> str:
        # A bare word may be a program or a subcommand, whatever lies in the folder under that name.
        is_path = "/" in word or ("." in word and not is_first)
        if self._origin and is_path and not os.path.isabs(word) and os.path.exists(self._origin / word):
            path = self._relative(self._origin / word)
            return f"./{path}" if is_first and "/" not in path else path
        return word
