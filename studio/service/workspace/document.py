"""One open graph file, shared by every tab that shows it.

An edit changes the graph in memory at once. A task then syncs it with the disk, off the event loop: it
merges what others have saved, saves what is ours, and checks the result. The file is written only while
it still holds what was last read, so neither side's edits are lost and a broken file is never overwritten.
"""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from studio.errors import Conflict, GraphError, NotFound, Problem, StudioError
from studio.graph.checks.validation import validate
from studio.graph.edits import Edit
from studio.graph.files.from_data import shown_path
from studio.graph.files.yaml_patch import patch_text
from studio.graph.merge import Side, merge, same, sharing
from studio.graph.model import Graph
from studio.service.subscribers import Subscribers
from studio.service.workspace.project import Project
from studio.service.workspace.undo import DEPTH, Histories, History, Step, Version, taken_back
from studio.service.workspace.webhook_problems import webhook_problems
from studio.text.decoding import Encoding, decode

Status = Literal["saved", "saving", "invalid", "conflict", "deleted", "failed"]
_SAVE_DELAY = 0.15  # lets the edit reach the page first, and gathers a burst into one save
_RETRY_DELAY = 3.0


@dataclass(frozen=True)
class Change:
    kind: Literal["graph", "problems", "status", "path"]
    before: Graph
    outside: bool = False


class Document:
    def __init__(self, project: Project, file: Path) -> None:
        self.project, self.file, self.path = project, file, project.relative(file)
        self.revision = 0
        self.loaded = False
        """Whether the file has been readable at any time since it was opened."""
        self.problems: list[Problem] = []
        self.conflicts: list[str] = []
        self.error: StudioError | None = None
        self.lock = asyncio.Lock()
        """Held while the file is read or written."""
        self.author: Callable[[], object] = lambda: None
        """Tells who is acting. Each author undoes only their own edits."""
        self.on_graph: Callable[[Document, Graph], object] = lambda document, before: None
        """Hears of each new graph. Unlike a subscriber, it does not keep the document from being idle."""
        self.untrash: Callable[[], Awaitable[None]] | None = None
        """How to restore the file while it is in the trash. Any file at its path is then another graph."""
        self._version = self._saved = Version(Graph(file=file, fence=project.fence), "")
        self._theirs: Version | None = None  # what is on disk, while it conflicts
        self._content: bytes | None = None
        self._encoding = Encoding()
        self._lines = self.graph.lines
        self._error_status: Status | None = None
        self._last_notified: tuple[object, ...] = ()
        self._recent: deque[Graph] = deque([self.graph], maxlen=DEPTH)
        self._histories = Histories()
        self._subscribers = Subscribers[Change]()
        self._timer: asyncio.TimerHandle | None = None
        self._due = 0.0
        self._has_missed_a_change = False
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def graph(self) -> Graph:
        return self._version.graph

    @property
    def status(self) -> Status:
        return self._error_status or ("saving" if self.unsaved else "saved")

    @property
    def unsaved(self) -> bool:
        return self._version is not self._saved

    @property
    def is_idle(self) -> bool:
        """Whether no tab shows it and nothing is left to save. It stays open for its undo history."""
        return not (self._subscribers or self.unsaved)

    @property
    def is_busy(self) -> bool:
        """Whether a save or a check is under way or due. The wait before another try does not count."""
        return bool(self._tasks) or (self._timer is not None and self._error_status != "failed")

    @property
    def _history(self) -> History:
        return self._histories.of(self.author())

    @property
    def can_undo(self) -> bool:
        return bool(self._history.done)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.undone)

    def subscribe(self, function: Callable[[Change], object]) -> Callable[[], None]:
        if self._has_missed_a_change:
            self.refresh(0)
        return self._subscribers.add(function)

    def note_change(self) -> None:
        """Sync after a project file has changed. An idle document waits until it is opened or shown again."""
        if self.is_idle:
            self._has_missed_a_change = True
        else:
            self.refresh(0)

    def apply(self, edit: Edit, base: int | None = None, *, gesture: object = None) -> Graph:
        """Apply an edit. `base` is the revision that it was made on, if that may not be the latest."""
        if not self.loaded:
            raise Conflict(
                f"{self.path} cannot be edited here until it can be read. Mend it in a text editor."
            )
        behind = 0 if base is None else self.revision - base
        if not 0 <= behind < len(self._recent):
            raise Conflict("The graph has changed since this page last showed it. Reload the page.")
        seen = self._recent[-1 - behind]
        graph = edit.apply(seen)
        if behind:
            graph = self._merged(seen, graph, "This edit clashes with a later one.")
        if not same(graph, self.graph):
            version = Version(graph, self._version.text)
            self._histories.record(self.author(), self._version, version, gesture)
            self._show(version)
        return self.graph

    def undo(self) -> bool:
        """Undo the author's last edit, keeping what other tabs and programs have changed since."""
        return self._move_in_history(self._history.done, self._history.undone)

    def redo(self) -> bool:
        return self._move_in_history(self._history.undone, self._history.done)

    def rewrite(self, change: Callable[[Graph], Graph]) -> None:
        """Change the graph and each version in its history, so that no Undo takes the change back."""
        changed = self.rewrite_history(change)
        if self.loaded and changed(self._version) is not self._version:
            self._show(changed(self._version))

    def rewrite_history(self, change: Callable[[Graph], Graph]) -> Callable[[Version], Version]:
        """Change each version that Undo or Redo leads to. Gives a way to ask what a version has become."""

        @cache
        def changed(version: Version) -> Version:
            graph = change(version.graph)
            return version if graph is version.graph else Version(graph, version.text)

        for step in self._histories.steps():
            step.before, step.after = changed(step.before), changed(step.after)
        return changed

    def _move_in_history(self, source: deque[Step], target: deque[Step]) -> bool:
        if not source:
            return False
        step = source.pop()
        version = step.before
        if step.after is not self._version:
            # The older text has the comments of what the step removed, but none that were written since.
            text = step.before.text if step.after.text == self._version.text else self._version.text
            try:
                version = Version(taken_back(step, self.graph), text)
            except Conflict:
                self._subscribers.tell(Change("status", self.graph))  # There is one step fewer.
                raise
        target.append(Step(self._version, version))
        self._show(version)
        return True

    def _merged(self, base: Graph, graph: Graph, refusal: str) -> Graph:
        merged, clashes = merge(base, graph, self.graph)
        if clashes:
            raise Conflict(f"{refusal} {clashes[0]}")
        return merged.model_copy(update={"file": self.file})

    def _show(self, version: Version, *, outside: bool = False) -> None:
        before, self._version = self.graph, version
        self.revision += 1
        self._recent.append(version.graph)
        if not outside:
            self.refresh()
        self.on_graph(self, before)
        self._subscribers.tell(Change("graph", before, outside))
        self._notify_status()

    def _notify_status(self) -> None:
        if self._last_notified != (now := (self.status, str(self.error), self.conflicts)):
            self._last_notified = now
            self._subscribers.tell(Change("status", self.graph))

    def refresh(self, delay: float = _SAVE_DELAY) -> None:
        """Sync with the disk soon."""
        loop = asyncio.get_running_loop()
        if self._timer is None or self._due > loop.time() + delay:
            self._cancel_timer()
            self._due = loop.time() + delay  # uvloop's timer handles do not always have `when()`
            self._timer = loop.call_later(delay, self._start_sync)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    async def flush(self) -> None:
        """Sync with the disk now. Afterwards `status` says whether all earlier edits are saved."""
        # A caller that is cancelled, as when its tab closes, must not leave a save half accounted for.
        await asyncio.shield(self._start_sync())

    def _start_sync(self) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(self._sync()))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _sync(self) -> None:
        async with self.lock:
            self._cancel_timer()
            self._has_missed_a_change = False
            await self._merge_from_disk()
            while self._error_status in (None, "failed") and not await self._save():
                await self._merge_from_disk()
            self._notify_status()
            graph = self.graph
            problems = await asyncio.to_thread(self._check, graph) if self.loaded else []
            if graph is self.graph and problems != self.problems:
                self.problems = problems
                self._subscribers.tell(Change("problems", graph))

    def _check(self, graph: Graph) -> list[Problem]:
        graph = graph.model_copy(update={"lines": self._lines})
        return [
            self._relative(problem) for problem in validate(graph) + webhook_problems(self.project, graph)
        ]

    def _relative(self, problem: Problem) -> Problem:
        return replace(problem, file=self.path) if problem.file == shown_path(self.file) else problem

    async def _merge_from_disk(self) -> None:
        try:
            theirs = await asyncio.to_thread(self._read)
        except NotFound as error:
            self._error_status, self.error, self._content = "deleted", error, None
        except StudioError as error:
            shown = (
                GraphError(list(map(self._relative, error.problems)))
                if isinstance(error, GraphError)
                else error
            )
            self._error_status, self.error, self._content = "invalid", shown, None
        else:
            if theirs := theirs or self._theirs:
                self._merge_version(theirs, None)

    def _read(self) -> Version | None:
        """The version on disk, or `None` if the file is as we last read or saved it."""
        if self.untrash:
            raise NotFound(f"{self.path} is in the trash.")
        content = self.project.read(self.file)
        if content == self._content:
            return None
        text, encoding = decode(content, self.path)
        if not text.strip() and self._saved.text.strip():  # as it is while some editors save
            raise GraphError(Problem("The file is empty.", file=self.path))
        graph = sharing(self._saved.graph, self.project.parse(text, self.file))
        self._content, self._encoding, self._lines = content, encoding, graph.lines
        return Version(graph, text)

    def _merge_version(self, theirs: Version, prefer: Side | None) -> None:
        graph, clashes = merge(self._saved.graph, self.graph, theirs.graph, prefer or "mine")
        self.loaded, self.error = True, None
        if clashes and not prefer:
            self._error_status, self.conflicts, self._theirs = "conflict", clashes, theirs
            return
        self._error_status, self.conflicts, self._theirs, self._saved = None, [], None, theirs
        self._show(theirs if same(graph, theirs.graph) else Version(graph, theirs.text), outside=True)

    async def _save(self) -> bool:
        """Save any unsaved edits. Returns False if the file changed meanwhile, and so was not written."""
        version = self._version
        try:
            if version is not self._saved and not await asyncio.to_thread(self._write, version):
                return False
        except StudioError as error:
            self._error_status, self.error = "failed", error
            self.refresh(_RETRY_DELAY)
        else:
            self._error_status, self.error, self._saved = None, None, version
        return True

    def _write(self, version: Version) -> bool:
        text, read = patch_text(version.text, version.graph)
        content = self._encoding.encode(text)
        with self.project.lock:
            if (self.project.read(self.file) if self.file.exists() else None) != self._content:
                return False
            if content != self._content:
                self.project.write(self.file, content)
        version.text, self._content, self._lines = text, content, read.lines
        return True

    async def resolve(self, keep: Side) -> None:
        """End a conflict. What does not clash is kept from both sides."""
        async with self.lock:
            if self._theirs and self._error_status == "conflict":
                self._merge_version(self._theirs, keep)
        await self.flush()

    async def restore(self) -> None:
        """Write a deleted file again, as it is shown."""
        if self.untrash:
            await self.untrash()
            return
        async with self.lock:
            if self._error_status == "deleted":
                await asyncio.to_thread(self._write, self._version)
                self._content = None  # so that it is read back like any file that has come back
        await self.flush()

    def moved(self, file: Path) -> None:
        self.file, self.path = file, self.project.relative(file)
        changed = self.rewrite_history(lambda graph: graph.model_copy(update={"file": file}))
        self._saved = changed(self._saved)
        self._show(changed(self._version))
        self._subscribers.tell(Change("path", self.graph))

    async def close(self) -> None:
        """Save, or else set the edits aside in `.studio/unsaved/`."""
        await self.flush()
        await asyncio.gather(*self._tasks)
        self._cancel_timer()
        if self.unsaved:
            log = logging.getLogger("studio")
            try:
                content = patch_text(self._version.text, self.graph)[0].encode()
                log.warning(
                    "Unsaved edits of %s are in %s", self.path, self.project.set_aside(self.path, content)
                )
            except StudioError as error:
                log.error("The last edits of %s could not be saved. %s", self.path, error)
