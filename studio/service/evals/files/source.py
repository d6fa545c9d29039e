"""An eval file's text and data, with the faults that have been found in it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Literal

from studio.errors import GraphError, Problem, did_you_mean
from studio.graph.fence import Fence
from studio.graph.fields import Json
from studio.graph.files.from_data import shown_path
from studio.graph.files.graph_file import record_lines
from studio.graph.files.yaml_reader import parse_yaml
from studio.graph.model import LineNumbers
from studio.text.decoding import decode
from studio.text.files import read_bytes

Place = tuple[str | int, ...]
KEYS = ("graph", "description", "cases", "checks", "min", "agents", "variants")


class Source:
    def __init__(self, path: Path, fence: Fence, edited: Mapping[Path, bytes] | None = None) -> None:
        """`edited` has the content that files are about to be given."""
        self.edited = edited or {}
        self.path, self.folder, self.fence = path, path.parent, fence
        self.shown = shown_path(path)
        content = self.edited.get(path) or read_bytes(path)
        self.digest = sha256(content)  # of this file, and then of each file of rows
        self.text, self.encoding = decode(content, self.shown)
        root = parse_yaml(self.text, self.shown)
        if root is None or not isinstance(root.value, dict):
            message = 'An eval file is a mapping with "graph" and "cases".'
            raise GraphError(Problem(message, file=self.shown, line=root.line if root else 1))
        self.root = root
        self.data: dict[str, Json] = root.value
        self.lines = LineNumbers()
        record_lines(root, (), self.lines)
        self.problems: list[Problem] = []

    def line(self, *place: str | int) -> int:
        return self.lines.find(*place) or self.root.line

    def report(
        self, message: str, *place: str | int, severity: Literal["error", "warning"] = "error"
    ) -> None:
        self.problems.append(Problem(message, severity, file=self.shown, line=self.line(*place)))

    def check_keys(self, data: Mapping[str, Json], known: Collection[str], *place: str | int) -> None:
        for key in data:
            if key not in known:
                self.report(unknown_setting(key, known), *place, key)

    def section(self, key: str, example: str) -> dict[str, Json]:
        """A mapping at the top of the file, which is empty if it is missing or is no mapping."""
        found = self.data.get(key)
        if not isinstance(found, dict | None):
            self.report(f'"{key}" should be a mapping, as in {example}.', key)
        return found if isinstance(found, dict) else {}

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)


def unknown_setting(key: str, known: Collection[str]) -> str:
    hint = did_you_mean(key, known) or f" The settings are {', '.join(known)}."
    return f'"{key}" is not a setting.{hint}'
