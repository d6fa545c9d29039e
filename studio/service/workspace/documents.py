"""The open graph files of a project: one `Document` for each, however many tabs show it.

A document stays with its graph when that is renamed, deleted or restored.
"""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from studio.errors import NotFound, StudioError
from studio.graph.model import Graph
from studio.service.subscribers import Subscribers
from studio.service.workspace.document import Document
from studio.service.workspace.eval_graphs import follow_in_evals
from studio.service.workspace.includes import with_renamed
from studio.service.workspace.moves import Move, Moves
from studio.service.workspace.project import Project
from studio.service.workspace.watcher import FileChange
from studio.store.database import Database

T = TypeVar("T")


class Documents:
    def __init__(self, project: Project, database: Database | None = None) -> None:
        self.project, self._moves = project, Moves(project, database)
        self.trash = self._moves.trash
        self.moved: Subscribers[None] = Subscribers()  # hear that a graph was renamed, deleted or restored
        self.edited: Subscribers[tuple[Document, Graph]] = Subscribers()  # hear what its graph was before
        self._open: dict[Path, Document] = {}
        self._deleted: dict[str, Document] = {}  # by their tokens in the trash
        self._renamed: dict[str, Document] = {}  # by the paths that they had
        self._moving = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks) or any(document.is_busy for document in self._all())

    def _all(self) -> list[Document]:
        return [*self._open.values(), *self._deleted.values()]

    async def open(self, path: str | Path) -> Document:
        """The file's document, up to date with the disk. A broken file opens too, with its `error`."""
        file = self.project.graph_file(path)
        document = self._open.get(file)
        if not os.path.isfile(file) and not (document and document.unsaved):
            raise NotFound(f"There is no file {self.project.relative(file)} in the project.")
        if document is None:
            if not self._open:
                asyncio.get_running_loop().run_in_executor(None, self.project.write_schema)
            document = self._open[file] = Document(self.project, file)
            document.on_graph = lambda edited, before: self.edited.tell((edited, before))
        await document.flush()
        return document

    def follow(self, path: str) -> Callable[[], str]:
        """A way to ask, later on, for the path of the graph that is now open at `path`."""
        document = self._open.get(self.project.folder / path)
        return lambda: document.path if document else path

    def renamed_to(self, path: str) -> str | None:
        """Where this server has renamed the graph at `path` to, unless another has taken its place."""
        document = self._renamed.get(path)
        if document is None or document.untrash or document.path == path:
            return None
        return None if os.path.lexists(self.project.folder / path) else document.path

    def files_changed(self, changes: list[FileChange]) -> None:
        """Recheck the open graphs, since a change to any file can mend or break one that uses it."""
        for document in self._open.values():
            is_own_save = all(change.own and change.path == document.path for change in changes)
            if not is_own_save or document.status == "deleted":
                document.note_change()
        put_back = [Path(change.path) for change in changes if change.exists and not change.own]
        for token, document in self._deleted.items():
            if any(map(Path(document.path).is_relative_to, put_back)):
                self._in_turn(partial(self._reunite, token))

    async def rename(self, path: str, name: str) -> str:
        """Rename a graph and its file. Its runs follow, and the files that name it are updated."""
        return await asyncio.shield(self._in_turn(partial(self._rename, path, name)))

    async def delete(self, path: str) -> str:
        """Move a graph, with its latest edits, to the trash. Gives the token that `restore` takes."""
        return await asyncio.shield(self._in_turn(partial(self._delete, path)))

    async def restore(self, token: str) -> str:
        """Bring a graph back from the trash, and give its path."""
        return await asyncio.shield(self._in_turn(partial(self._restore, token)))

    async def delete_for_good(self, token: str) -> None:
        await asyncio.shield(self._in_turn(partial(asyncio.to_thread, self._moves.delete_for_good, token)))

    async def finish_interrupted(self) -> None:
        """Finish the renames, deletions and restores during which an earlier server died."""
        try:
            for move in await asyncio.to_thread(self._moves.interrupted):
                if await asyncio.to_thread(self._moves.resume, move) and move.name is not None:
                    await self._rewrite_graphs(move)
                self._moves.finish(move)
        except StudioError as error:
            logging.getLogger("studio").warning("A graph's move is left for the next start. %s", error)

    def _in_turn(self, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        """One move at a time, and as a task of its own, which a tab that closes cannot cut short."""

        async def run() -> T:
            async with self._moving:
                result = await work()
            self.moved.tell(None)
            return result

        self._tasks.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _rename(self, path: str, name: str) -> str:
        document = await self.open(path)
        async with document.lock:
            move = await asyncio.to_thread(self._moves.rename, document.path, name)
            self._renamed[move.old] = self._open.pop(document.file)
            self._place(document, move.new)
        await self._rewrite_graphs(move)
        self._moves.finish(move)
        return move.new

    async def _rewrite_graphs(self, move: Move) -> None:
        """These changes are no edits that Undo could take back, since it could not move the file back."""
        renamed, old = await self.open(move.new), self.project.folder / move.old
        renamed.rewrite(lambda graph: graph.model_copy(update={"name": move.name}))
        if move.new != move.old:
            for parent in await asyncio.to_thread(self.project.including, move.old):
                with suppress(NotFound):
                    await self.open(parent.path)
            follow = partial(with_renamed, file=old, name=renamed.file.name)
            # All of them, since an unsaved edit or an Undo may bring an include that the file lacks.
            for document in self._open.values():
                if not document.is_idle or document.file.exists():
                    document.rewrite(follow)
            for document in self._deleted.values():
                document.rewrite_history(follow)
            await asyncio.to_thread(self.trash.rewrite, follow)
            await asyncio.to_thread(follow_in_evals, self.project, old, renamed.file.name)
        await asyncio.gather(*(document.flush() for document in self._open.values() if not document.is_idle))

    async def _delete(self, path: str) -> str:
        document = await self.open(path)
        async with document.lock:
            token = await asyncio.to_thread(self._moves.delete, document.path)
            self._deleted[token] = self._open.pop(document.file)
            document.untrash = lambda: asyncio.shield(self._in_turn(partial(self._restore_shown, token)))
        await document.flush()
        return token

    async def _restore(self, token: str) -> str:
        path = await asyncio.to_thread(self._moves.restore, token)
        await self._bring_back(token, path)
        return path

    async def _restore_shown(self, token: str) -> None:
        """For a tab's own button, which works even after the graph was deleted for good."""
        if await asyncio.to_thread(self.trash.holds, token):
            await self._restore(token)
        elif document := self._deleted.get(token):
            await self._bring_back(token, await asyncio.to_thread(self._moves.revive, token, document.path))
            await document.restore()

    async def _reunite(self, token: str) -> None:
        if (document := self._deleted.get(token)) is None:
            return
        if await asyncio.to_thread(self._moves.reunite, token, document.path):
            await self._bring_back(token, document.path)

    async def _bring_back(self, token: str, path: str) -> None:
        if document := self._deleted.pop(token, None):
            async with document.lock:
                document.untrash = None
                self._place(document, path)
            await document.flush()

    def _place(self, document: Document, path: str) -> None:
        self._open[file := self.project.resolve(path)] = document
        if file != document.file:
            document.moved(file)

    async def flush(self) -> None:
        if self._tasks:  # A run that starts now must not meet half a rename.
            await asyncio.wait(self._tasks)
        await asyncio.gather(*(document.flush() for document in self._open.values() if not document.is_idle))

    async def close(self) -> None:
        await self.flush()
        await asyncio.gather(*(document.close() for document in self._all()))
