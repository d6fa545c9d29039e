"""The store that a command works on, and how its threads relate to graph files."""

from __future__ import annotations

import os
from pathlib import Path

from studio.cli.graph_file import GraphFile, names_graph
from studio.cli.wording import command_line
from studio.errors import InputError, NotFound, did_you_mean
from studio.runtime.bundle import Bundle
from studio.runtime.threads import Threads
from studio.service.cluster.client import Cluster
from studio.service.dispatcher import Dispatcher
from studio.service.in_process import InProcess
from studio.store.database import Database
from studio.store.listing import Summary
from studio.store.location import default_target, project_folder
from studio.store.sqlite import MEMORY

_THREADS_COMPARED = 1000


def existing_folder(folder: str) -> Path:
    """The project folder of a command that runs unattended, where a slip must not make an empty one."""
    project = Path(folder).expanduser()
    if not folder or not project.is_dir():
        raise NotFound(f'There is no folder "{folder}". Give the one that holds the project\'s graphs.')
    return project


class Project:
    """A command's store. A missing one reads as empty, unless `create` is set."""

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
        self._temporal: str | None = None  # as given on the command line
        self._absent = target if is_missing else None
        self._needs_db = db is not None or target != default_target(project_folder())

    def dispatcher(self, temporal: str | None) -> Dispatcher:
        """Choose who drives threads. With Temporal, its workers get every thread made ready after this."""
        dispatcher = Cluster.configured(self.database, temporal) or InProcess(self.database)
        self.threads, self._temporal = dispatcher.threads, temporal
        return dispatcher

    def thread(self, thread_id: str) -> Summary:
        """The thread that the command line names."""
        try:
            return self.threads.summary(thread_id)
        except NotFound:
            raise self.no_thread(thread_id) from None

    def no_thread(self, thread_id: str) -> NotFound:
        none = f'There is no thread "{thread_id}"'
        if names_graph(thread_id):
            return NotFound(f"{none}: that is a graph. `studio run` starts a thread of it.")
        if self._absent:
            return NotFound(f"{none}, and no store {self._absent}. Go to the project's folder, or give --db.")
        ids = [thread.thread_id for thread in self.threads.summaries(limit=_THREADS_COMPARED)]
        begun = [each for each in ids if thread_id and each.startswith(thread_id)]
        guess = f' Did you mean "{begun[0]}"?' if begun else did_you_mean(thread_id, ids)
        return NotFound(f"{none} in {self.database.backend.shown}.{guess} `studio threads` lists them.")

    def command(self, name: str, thread_id: str, *options: str, then: str = "") -> str:
        """A command line for this thread that works from the working directory. `then` follows the id."""
        if self._needs_db:
            options += ("--db", self.database.backend.shown)
        if self._temporal and name in ("resume", "signal"):
            options += ("--temporal", self._temporal)
        named = (thread_id, then) if then else (thread_id,)
        words = (*options, "--", *named) if thread_id.startswith("-") else (*named, *options)
        return command_line(("studio", name, *words))

    def file_of(self, thread: Summary) -> GraphFile:
        """The file that a thread began from."""
        if thread.source == "script":
            raise InputError(
                f'Thread "{thread.thread_id}" was started by {thread.graph or "a program"}, '
                "which alone holds the latest version of its graph. Run that again, with this thread's id."
            )
        return GraphFile.named(str(self.threads.home(thread.thread_id) / thread.graph))

    def began_from(self, thread: Summary, file: GraphFile) -> bool:
        return thread.graph == file.source(self.threads.home(thread.thread_id))

    def runs_on(self, thread: Summary, bundle: Bundle) -> bool:
        return thread.version == bundle.version(self.threads.home(thread.thread_id)).digest
