"""Finding the providers that a project's graphs name, so that a worker can load them before the first run."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from studio.errors import StudioError
from studio.graph.files.graph_file import SUFFIXES
from studio.service.workspace.project import Project
from studio.service.workspace.watcher import FileChange, Watcher

# A guess is enough, and parsing a large graph at each save would slow the editor.
_COMMENT = re.compile(rb"#.*")
_MODEL = re.compile(rb"""\bmodel["']? *: *["']?([a-z/-]+):""")
_FALLBACKS = re.compile(rb"""\bfallback["']? *:(\s*\[[^]]*|(?:\s*- .*)+)""")
_PREFIX = re.compile(rb"""[\s"'[,]([a-z][a-z/-]*):[\w@~]""")


async def announce_providers(project: Project, watcher: Watcher, tell: Callable[[set[str]], None]) -> None:
    """Tell of those in all the graph files, and then of those in each that changes, until cancelled."""
    changes: asyncio.Queue[list[FileChange]] = asyncio.Queue()
    watcher.subscribers.add(changes.put_nowait)
    files: Iterable[str] = map(str, project.files(SUFFIXES))
    while True:
        tell(await asyncio.to_thread(_named_in, project, files))
        files = [each.path for each in await changes.get() if each.exists and each.path.endswith(SUFFIXES)]


def _named_in(project: Project, files: Iterable[str]) -> set[str]:
    names: set[str] = set()
    for file in files:
        with suppress(StudioError):
            text = _COMMENT.sub(b"", project.read(file))
            found = _MODEL.findall(text) + _PREFIX.findall(b" ".join(_FALLBACKS.findall(text)))
            names.update(name.decode() for name in found)
    return names
