"""A project folder: its graph files, and the fence that keeps every read and write inside it.

Paths are relative to the folder and written with `/`. Every method here blocks on the disk.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import RLock

from studio.errors import GraphError, InputError, NotFound, StudioError
from studio.graph.fence import Fence
from studio.graph.files.graph_file import SUFFIXES, parse_graph
from studio.graph.files.json_schema import eval_schema, graph_schema
from studio.graph.files.yaml_patch import patch_text
from studio.graph.files.yaml_writer import to_yaml
from studio.graph.model import FORMAT, Graph
from studio.graph.python.projects import open_project
from studio.graph.python.references import is_python_graph, relative_path
from studio.graph.triggers import Trigger
from studio.service.workspace.includes import included_files
from studio.text.decoding import decode
from studio.text.files import Stamp, read_bytes, stamp, write_bytes

SCHEMA = ".studio/graph.schema.json"
EVAL_SCHEMA = ".studio/eval.schema.json"
_SKIPPED = frozenset({"__pycache__", "node_modules", "site-packages", "venv"})
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@dataclass(frozen=True)
class GraphEntry:
    path: str
    name: str
    description: str | None
    nodes: int
    modified: float
    error: str | None = None  # why the file cannot be read
    includes: frozenset[Path] = frozenset()  # the files of its subgraphs
    node_names: tuple[str, ...] = ()
    triggers: Mapping[str, Trigger] = field(default_factory=dict, hash=False)


def is_skipped(folder_name: str) -> bool:
    """Whether a folder holds tools' files rather than the user's."""
    return folder_name.startswith(".") or folder_name in _SKIPPED


def split_name(file: Path) -> tuple[str, str]:
    """`review.graph.yaml` as `review` and `.graph.yaml`."""
    for suffix in SUFFIXES:
        if file.name.lower().endswith(suffix):
            return file.name[: -len(suffix)], file.name[-len(suffix) :]
    raise InputError(f"{file.name} is not a graph file. Its name should end in {SUFFIXES[0]}.")


def file_stem(name: str) -> str:
    """A file name for a graph's name, which every system accepts."""
    stem = re.sub(r"[^\w-]+", "_", name.lower()).strip("_-")[:60]
    if not stem:
        raise InputError("Give the graph a name with a letter or a digit in it.")
    return f"{stem}_" if _WINDOWS_DEVICES.fullmatch(stem) else stem


@contextmanager
def as_input_error(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {action}: {error.strerror}.") from None


class Project:
    def __init__(self, folder: str | Path, *, read_only: bool = False) -> None:
        self.folder, self._read_only = Path(folder).resolve(), read_only
        if not self.folder.is_dir():
            raise NotFound(f"There is no folder {folder}.")
        self.fence = Fence(self.folder)
        open_project(self.folder)
        self.lock = RLock()
        """Held between checking a file and changing it."""
        self._own: dict[Path, Stamp] = {}
        self._entry = lru_cache(maxsize=4096)(self._read_entry)

    def read_only(self) -> Project:
        """The same project, which refuses every write."""
        twin = copy(self)
        twin._read_only = True
        return twin

    def resolve(self, path: str | Path) -> Path:
        """Resolve a path and its links. Raises `InputError` if it is outside the folder, or is private."""
        return self.fence.check(self.folder / path, str(path))

    def relative(self, file: str | Path) -> str:
        return self.resolve(file).relative_to(self.folder).as_posix()

    def graph_path(self, path: str) -> str:
        """The one spelling of a graph's path, or of `file.py:name`, that rights and threads go by."""
        where, _, name = path.rpartition(":")
        return f"{self.relative(where)}:{name}" if is_python_graph(path) else self.relative(path)

    def files(self, suffixes: tuple[str, ...], under: Path | None = None) -> Iterator[Path]:
        """The user's files that have one of these suffixes, sorted within each folder."""
        for folder, subfolders, names in os.walk(under or self.folder):
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not (is_skipped(name) or stamp(Path(folder, name, "pyvenv.cfg")))
            )
            for name in sorted(names):
                if name.lower().endswith(suffixes) and not name.startswith("."):
                    with suppress(InputError):
                        if (file := self.resolve(Path(folder, name))).name.lower().endswith(suffixes):
                            yield file

    def read(self, path: str | Path) -> bytes:
        try:
            return read_bytes(self.resolve(path))
        except NotFound:
            raise NotFound(f"There is no file {self.relative(path)} in the project.") from None

    def write(self, path: str | Path, content: bytes) -> None:
        self.check_writable()
        file = self.resolve(path)
        if not self.folder.is_dir():  # saving would make it anew, with this one file in it
            raise InputError(
                f"Cannot save {file.name}: {self.folder} was deleted, moved or renamed. Put it back."
            )
        with self.lock:
            write_bytes(file, content)
            self._own[file] = stamp(file)

    def wrote(self, file: Path) -> bool:
        """Whether the file's latest change was made through this object."""
        with self.lock:
            return file in self._own and self._own[file] == stamp(file)

    def graph_file(self, path: str | Path) -> Path:
        file = self.resolve(path)
        split_name(file)
        return file

    def parse(self, text: str, file: Path) -> Graph:
        return parse_graph(text, file)[0].model_copy(update={"fence": self.fence})

    def read_graph(self, path: str | Path) -> Graph:
        """Read a graph, confining its subgraphs and functions to the project folder."""
        file = self.graph_file(path)
        return self.parse(decode(self.read(file), self.relative(file))[0], file)

    def graphs(self) -> list[GraphEntry]:
        """Every graph file, broken ones included, by path."""
        found = {file: stamp(file) for file in self.files(SUFFIXES)}
        return sorted((self._entry(file, seen) for file, seen in found.items() if seen), key=lambda e: e.path)

    def _read_entry(self, file: Path, seen: tuple[int, int, int]) -> GraphEntry:
        path, stem, modified = self.relative(file), split_name(file)[0], seen[0] / 1e9
        try:
            graph = self.read_graph(file)
        except StudioError as error:
            return GraphEntry(path, stem, None, 0, modified, str(error))
        name, names = graph.name or stem, tuple(graph.nodes)
        includes = included_files(graph)
        return GraphEntry(
            path, name, graph.description, len(names), modified, None, includes, names, graph.triggers
        )

    def including(self, path: str) -> list[GraphEntry]:
        """The other graphs that have the one at `path` as a subgraph."""
        file = self.folder / path
        return [entry for entry in self.graphs() if file in entry.includes and entry.path != path]

    def naming(self, path: str) -> list[str]:
        """The Python files and unreadable graphs whose text has this file's name, and so may use it."""
        name = re.compile(rf"(?<![\w.-]){re.escape(Path(path).name)}(?![\w-])")
        broken = (self.folder / entry.path for entry in self.graphs() if entry.error and entry.path != path)
        found = []
        for file in (*broken, *self.files((".py",))):
            with suppress(StudioError):
                if name.search(self.read(file).decode(errors="replace")):
                    found.append(self.relative(file))
        return found

    def unused_path(self, folder: Path, stem: str, suffix: str) -> Path:
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        return next(file for name in names if not os.path.lexists(file := folder / f"{name}{suffix}"))

    def create(self, name: str, folder: str = "") -> str:
        """Create an empty graph in a file named after it, with a number added if that name is taken."""
        with self.lock:
            file = self.unused_path(self.resolve(folder), file_stem(name), SUFFIXES[0])
            # Text editors with YAML support read this comment, and then complete and check the file.
            hint = f"# yaml-language-server: $schema={relative_path(self.folder / SCHEMA, file.parent)}\n"
            self.write(file, (hint + to_yaml({"format": FORMAT, "name": name.strip()})).encode())
        self.write_schema()
        return self.relative(file)

    def write_schema(self) -> None:
        """Write the JSON Schemas that files point to. They are optional, so a failure is ignored."""
        for path, schema in ((EVAL_SCHEMA, eval_schema()), (SCHEMA, graph_schema())):
            content = json.dumps(schema, indent=1).encode()
            with suppress(StudioError):
                file = self.private_path(Path(path).name)
                if not file.exists() or read_bytes(file) != content:
                    write_bytes(file, content)

    def duplicate(self, path: str) -> str:
        """Copy a graph file into the same folder, so that its relative paths still work."""
        file = self.graph_file(path)
        content, (stem, suffix) = self.read(file), split_name(file)
        with suppress(GraphError):  # A broken file is copied as it is.
            text, encoding = decode(content)
            if (graph := self.parse(text, file)).name or graph.triggers:
                # Or the copy would do a schedule's work a second time, and take a webhook's name.
                off = {
                    key: each.model_copy(update={"enabled": False}) for key, each in graph.triggers.items()
                }
                changes = {"name": graph.name and f"{graph.name} copy", "triggers": off}
                content = encoding.encode(patch_text(text, graph.model_copy(update=changes))[0])
        with self.lock:
            copy = self.unused_path(file.parent, f"{stem}_copy", suffix)
            self.write(copy, content)
        return self.relative(copy)

    def set_aside(self, path: str, content: bytes) -> Path:
        """Write edits that cannot be saved in their own file to `.studio/unsaved/`."""
        with self.lock:
            file = self.unused_path(self.private_path("unsaved"), *split_name(Path(path)))
            write_bytes(file, content)
        return file

    def private_path(self, name: str) -> Path:
        folder = self.folder / ".studio" / name
        if not folder.resolve().is_relative_to(self.folder):
            raise InputError(".studio leads out of the project folder. Make it an ordinary folder.")
        return folder

    def check_writable(self) -> None:
        if self._read_only:
            raise InputError("`studio serve` changes no graph and no code. To edit, run `studio edit`.")

    def move(self, file: Path, target: Path) -> None:
        self.check_writable()
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)
        self._own.update({file: stamp(file), target: stamp(target)})
