"""Finding what a command names: its graph, and the project's store."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from studio.cli.wording import command_line
from studio.errors import InputError, NotFound
from studio.graph.code import relative_path
from studio.graph.file import read_graph
from studio.graph.model import Graph
from studio.runtime import versions
from studio.runtime.bundle import Bundle
from studio.runtime.listing import Summary
from studio.runtime.threads import Threads
from studio.sdk.built import graph_of
from studio.store import rows
from studio.store.database import Database
from studio.store.location import default_target, project_folder
from studio.store.sqlite import MEMORY


@dataclass(frozen=True)
class GraphFile:
    """A graph file or, with a `variable`, a Python file that builds a graph."""

    path: Path
    variable: str | None = None

    @classmethod
    def named(cls, reference: str) -> GraphFile:
        where, _, variable = reference.rpartition(":")
        if where.endswith(".py"):
            if not os.path.isfile(where):
                raise NotFound(f"There is no file {where}.")
            return cls(Path(where), variable)
        if reference.endswith(".py"):
            raise InputError(f"Say which variable of {reference} holds the graph, as in {reference}:graph")
        return cls(Path(reference))

    def read(self) -> Graph:
        """A Python file is run. A graph file is only parsed."""
        return read_graph(self.path) if self.variable is None else graph_of(f"{self.path}:{self.variable}")

    def source(self, folder: Path) -> str:
        """As a thread names it."""
        return relative_path(self.path, folder) + ("" if self.variable is None else f":{self.variable}")


class Project:
    """The store that a command works on. Unless it may `create` one, a missing store reads as empty."""

    def __init__(self, db: str | None, file: GraphFile | None = None, *, create: bool = False) -> None:
        if db is not None and not db.strip():
            raise InputError("--db is empty. Give a SQLite file or a database URL.")
        folder = project_folder(file.path if file else None)
        target = db or default_target(folder)
        is_missing = not create and "://" not in target and not os.path.exists(os.path.expanduser(target))
        if is_missing and db:
            raise NotFound(f"There is no database {db}.")
        # A database in a .studio folder names its own project.
        own_project = db is not None and Path(db).parent.name == ".studio"
        self.database = Database(MEMORY if is_missing else target, None if own_project else folder)
        self.threads = Threads(self.database)
        self.temporal: str | None = None  # as given on the command line
        self._needs_db = db is not None or target != default_target(project_folder())

    def command(self, name: str, thread_id: str, *options: str) -> str:
        """A command line for this thread that works from the working directory."""
        if self._needs_db:
            options += ("--db", self.database.backend.shown)
        if self.temporal and name == "resume":
            options += ("--temporal", self.temporal)
        words = (*options, "--", thread_id) if thread_id.startswith("-") else (thread_id, *options)
        return command_line(("studio", name, *words))

    def _home(self, thread_id: str) -> Path:
        with self.database.read() as connection:
            return versions.home_of(self.database, rows.require(connection, thread_id))

    def file_of(self, thread: Summary) -> GraphFile:
        """The file that a thread began from."""
        if not thread.graph or thread.graph.endswith(".py"):
            raise InputError(
                f'Thread "{thread.thread_id}" was started by {thread.graph or "a program"}, '
                "which alone holds the latest version of its graph. Run that again, with this thread's id."
            )
        return GraphFile.named(str(self._home(thread.thread_id) / thread.graph))

    def began_from(self, thread: Summary, file: GraphFile) -> bool:
        return thread.graph == file.source(self._home(thread.thread_id))

    def runs_on(self, thread: Summary, bundle: Bundle) -> bool:
        return thread.version == bundle.version(self._home(thread.thread_id)).digest
