"""One tab's copy of a Python file or an eval file, kept in step with the disk.

`base` is the last text that both the tab's text and the file's descend from. A sync merges the two by lines
and writes the result. The tab takes that result only if nothing was typed meanwhile; until it has, its own
text is the base. So keys that are on their way during a sync are never lost, and never undo another's lines.
"""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from studio.errors import Conflict, GraphError, NotFound, Problem, StudioError
from studio.graph.python.source import parse_python
from studio.service.workspace.project import Project
from studio.service.workspace.python_files import read_code, write_code
from studio.text.line_merge import Clash, Keep, Merged, merge_lines

_TRIES = 5


class OpenCode:
    def __init__(self, project: Project, path: str) -> None:
        """Reads the file, so call it off the event loop. A missing file is made when it is first typed in."""
        self._project, self.path = project, path
        self.language = "Python" if project.resolve(path).suffix == ".py" else "YAML"
        self.base = self.mine = self.on_disk = read_code(project, path)
        self.clashes: list[Clash] = []
        self.error: StudioError | None = None
        """Why the file cannot be read or written. `NotFound` means that it was deleted."""
        self.problems: list[Problem] = []
        self._checked: str | None = None
        self._has_existed = project.resolve(path).exists()
        self._choices: dict[Clash, Keep] = {}
        self._lock = asyncio.Lock()

    @property
    def is_unsaved(self) -> bool:
        return self.mine != self.base

    @property
    def is_stuck(self) -> bool:
        """Whether what was typed cannot be saved until the user acts."""
        return self.is_unsaved and bool(self.clashes or self.error)

    def rebase(self, base: str, mine: str) -> None:
        """The tab now shows `mine`, which it made from `base`."""
        self.base, self.mine = base, mine

    def choose(self, clash: Clash, keep: Keep) -> None:
        """Settle a clash, from the next sync on."""
        self._choices[clash] = keep

    async def restore(self) -> None:
        """Write a deleted file again, as the tab shows it."""
        async with self._lock:
            with suppress(Conflict):  # It is back already.
                await asyncio.to_thread(write_code, self._project, self.path, self.mine, "")
                self._has_existed = False  # An empty text is not written.

    async def sync(self) -> None:
        """Save what was typed and read what others saved. While any lines clash, nothing is written."""
        async with self._lock:
            base, mine = self.base, self.mine
            try:
                merged = await asyncio.to_thread(self._merge_and_write, base, mine, dict(self._choices))
            except StudioError as error:
                self.error, self.clashes = error, []
            else:
                self.error, self.clashes = None, merged.clashes
                if not merged.clashes:
                    self.on_disk, self._choices = merged.text, {}
                    if self.base is base:
                        self.base = mine
            shown = self.mine if self.error or self.clashes else self.on_disk
            if shown != self._checked:
                self.problems, self._checked = await asyncio.to_thread(self._check, shown), shown

    def _merge_and_write(self, base: str, mine: str, choices: Mapping[Clash, Keep]) -> Merged:
        for _ in range(_TRIES):
            exists = self._project.resolve(self.path).exists()
            if self._has_existed and not exists:
                raise NotFound(f"{self.path} has been deleted or moved.")
            self._has_existed = exists
            theirs = read_code(self._project, self.path)
            merged = merge_lines(base, mine, theirs, choices)
            with suppress(Conflict):  # It was saved again during the merge.
                if not merged.clashes and merged.text != theirs:
                    write_code(self._project, self.path, merged.text, theirs)
                    self._has_existed = True
                return merged
        raise Conflict(f"Another program keeps changing {self.path}.")

    def _check(self, text: str) -> list[Problem]:
        try:
            if self.language == "Python":
                parse_python(text, self.path)
        except GraphError as error:
            return error.problems
        return []
