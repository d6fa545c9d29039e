"""A graph's breakpoints and last input, which the debugger stores outside the graph file."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock

from studio.errors import StudioError
from studio.graph.fields import Json
from studio.text.files import write_bytes

_writing = Lock()


class Bookmarks:
    """One graph's bookmarks, read and written with blocking calls. An unusable file counts as empty."""

    def __init__(self, folder: Path, graph: str | Callable[[], str]) -> None:
        """`graph` is its path, or a way to ask for that if it may be renamed meanwhile."""
        self._folder, self._graph = folder, graph

    @property
    def _file(self) -> Path:
        graph = self._graph() if callable(self._graph) else self._graph
        return self._folder / ".studio/bookmarks" / f"{sha256(ascii(graph).encode()).hexdigest()[:24]}.json"

    def read(self) -> dict[str, Json]:
        with suppress(OSError, ValueError):
            if isinstance(found := json.loads(self._file.read_bytes()), dict):
                return found
        return {}

    def keep(self, **values: Json) -> None:
        with _writing, suppress(OSError, StudioError):
            self._file.parent.mkdir(exist_ok=True)
            write_bytes(self._file, json.dumps(self.read() | values).encode())

    def move_to(self, graph: str) -> None:
        with _writing, suppress(OSError):
            self._file.replace(Bookmarks(self._folder, graph)._file)

    def forget(self) -> None:
        with _writing, suppress(OSError):
            self._file.unlink()


class NoBookmarks(Bookmarks):
    """For a server that people share, where one person's breakpoint must not hold another's run."""

    def read(self) -> dict[str, Json]:
        return {}

    def keep(self, **values: Json) -> None:
        pass
