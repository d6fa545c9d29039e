"""Watches a project folder for changes to its graphs, its Python and its `.env`."""

from __future__ import annotations

import asyncio
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from watchfiles import awatch

from studio.graph.files.graph_file import SUFFIXES
from studio.service.subscribers import Subscribers
from studio.service.workspace.project import Project, is_skipped

_WATCHED = (*SUFFIXES, ".py", ".env")


@dataclass(frozen=True)
class FileChange:
    path: str  # of a folder, if the whole folder was added or removed
    exists: bool
    own: bool  # made through the project, not by another program


class Watcher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.subscribers = Subscribers[list[FileChange]]()
        self._ready, self._stopping = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Start watching, and return once no change can be missed."""
        self._task = asyncio.create_task(self._run())
        await self._ready.wait()

    async def stop(self) -> None:
        self._stopping.set()
        if self._task:
            await self._task

    async def _run(self) -> None:
        try:
            # A system can run out of watches, and some file systems have none.
            for polling in (None, True):
                try:
                    return await self._watch(polling)
                except (OSError, RuntimeError) as error:
                    then = "Outside edits will show on the next save" if polling else "Polling it instead"
                    logging.getLogger("studio").warning("Cannot watch the folder (%s). %s.", error, then)
        finally:
            self._ready.set()

    async def _watch(self, polling: bool | None) -> None:
        async for changes in awatch(
            self._project.folder,
            watch_filter=lambda _, path: self._matters(Path(path)),
            stop_event=self._stopping,
            debounce=300,
            rust_timeout=100,
            yield_on_timeout=True,  # The first one tells that the watch is in place.
            force_polling=polling,
            ignore_permission_denied=True,
        ):
            self._ready.set()
            if changes:
                files = sorted({Path(path) for _, path in changes})
                self.subscribers.tell(await asyncio.to_thread(self._describe, files))

    def _matters(self, file: Path) -> bool:
        if not file.is_relative_to(self._project.folder) or file == self._project.folder:
            return False
        *folders, name = file.relative_to(self._project.folder).parts
        if any(map(is_skipped, folders)):
            return False
        may_be_folder = not is_skipped(name) and (
            os.path.isdir(file) or not (file.suffix or os.path.lexists(file))
        )
        return name.lower().endswith(_WATCHED) or may_be_folder

    def _describe(self, files: list[Path]) -> list[FileChange]:
        project = self._project
        return [
            FileChange(file.relative_to(project.folder).as_posix(), os.path.exists(file), project.wrote(file))
            for file in files
        ]
