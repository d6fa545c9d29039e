"""The deleted graphs. Each lies at `.studio/trash/TOKEN/PATH`. Every method here blocks on the disk."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from studio.errors import NotFound, StudioError
from studio.graph.files.graph_file import SUFFIXES
from studio.graph.files.yaml_patch import patch_text
from studio.graph.model import Graph
from studio.service.workspace.bookmarks import Bookmarks
from studio.service.workspace.project import Project, as_input_error, split_name
from studio.text.decoding import decode
from studio.text.files import read_bytes, write_bytes


@dataclass(frozen=True)
class Deleted:
    token: str
    path: str  # where it was
    name: str
    time: float
    returns_to: str  # its path, or a free one if another graph has taken that


def deleted_path(path: str, token: str) -> str:
    """What a deleted graph's runs, costs and bookmarks are kept under, so that no new graph takes them."""
    return f"{path} (deleted {token[:6]})"


class Trash:
    def __init__(self, project: Project) -> None:
        self._project = project

    def new_place(self, path: str) -> tuple[str, Path]:
        """A token, and where the graph at `path` is to lie under it."""
        token = uuid.uuid4().hex
        return token, self._bin(token) / path

    def find(self, token: str) -> tuple[Path, str]:
        """The deleted file, and the path that it had."""
        for file in (bin_ := self._bin(token)).rglob("*"):
            if file.name.lower().endswith(SUFFIXES) and file.is_file() and not file.is_symlink():
                return file, file.relative_to(bin_).as_posix()
        raise NotFound("That graph is no longer in the trash.")

    def tokens(self) -> list[str]:
        return [token for token in self._bins() if self.holds(token)]

    def holds(self, token: str) -> bool:
        with suppress(StudioError, OSError):
            return bool(self.find(token))
        return False

    def contents(self) -> list[Deleted]:
        """The last to be deleted comes first."""
        found = []
        for token in self._bins():
            with suppress(StudioError, OSError):  # It was restored meanwhile.
                found.append(self._describe(token))
        return sorted(found, key=lambda each: -each.time)

    def free_place(self, path: str) -> Path:
        """Where a graph that was at `path` can come back to."""
        file = self._project.resolve(Path(path).parent) / Path(path).name
        return self._project.unused_path(file.parent, *split_name(file))

    def rewrite(self, change: Callable[[Graph], Graph]) -> None:
        """Change the deleted graphs, as if each were still in its place."""
        project = self._project
        for token in self._bins():
            with project.lock, suppress(StudioError, OSError):
                file, path = self.find(token)
                (text, encoding), deleted = decode(read_bytes(file)), self._bin(token).stat()
                graph = project.parse(text, project.folder / path)
                if (changed := change(graph)) is not graph:
                    write_bytes(file, encoding.encode(patch_text(text, changed)[0]))
                    os.utime(self._bin(token), (deleted.st_atime, deleted.st_mtime))

    def remove(self, token: str) -> None:
        """Delete a graph for good. One that is gone already is no error."""
        self._project.check_writable()
        with self._project.lock, suppress(NotFound), as_input_error("delete the graph for good"):
            file, path = self.find(token)
            file.unlink()
            Bookmarks(self._project.folder, deleted_path(path, token)).forget()
            self.tidy(token)

    def tidy(self, token: str) -> None:
        """Remove the folders that a graph has left behind."""
        if not self.holds(token):
            shutil.rmtree(self._bin(token), ignore_errors=True)

    def _describe(self, token: str) -> Deleted:
        project, (file, path) = self._project, self.find(token)
        name = None
        with suppress(StudioError):  # A broken file goes by its file's name.
            name = project.parse(decode(read_bytes(file))[0], file).name
        time, returns_to = self._bin(token).stat().st_mtime, project.relative(self.free_place(path))
        return Deleted(token, path, name or split_name(file)[0], time, returns_to)

    def _bins(self) -> list[str]:
        with suppress(OSError, StudioError):
            return os.listdir(self._project.private_path("trash"))
        return []

    def _bin(self, token: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{32}", token):
            raise NotFound("That graph is no longer in the trash.")
        return self._project.private_path("trash") / token
