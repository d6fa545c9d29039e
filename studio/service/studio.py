"""A project folder at work: what one server holds for all of its tabs and requests."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from studio.errors import InputError, StoreError
from studio.runtime.notify.sending import keep_sending
from studio.runtime.reading import ThreadReader
from studio.runtime.trace.pages import Histories
from studio.service.admission import Admission
from studio.service.batch.batches import Batches
from studio.service.cluster.client import Cluster
from studio.service.dispatcher import Dispatcher
from studio.service.evals.experiments import Evals
from studio.service.pins.keeping import Pins
from studio.service.replies.replies import Replies
from studio.service.rights import ADMIN
from studio.service.runs import Runs
from studio.service.subscribers import Subscribers
from studio.service.traces import Traces
from studio.service.triggers.triggers import Triggers
from studio.service.trying import Tries
from studio.service.workers.pool import WorkerPool
from studio.service.workspace.bookmarks import Bookmarks, NoBookmarks
from studio.service.workspace.documents import Documents
from studio.service.workspace.drafts import Drafts
from studio.service.workspace.project import Project
from studio.service.workspace.providers import announce_providers
from studio.service.workspace.python_graphs import PythonGraphs
from studio.service.workspace.watcher import Watcher
from studio.store import pause_links
from studio.store.database import Database
from studio.store.files import StoredFiles, sweep

_SWEEP_SECONDS = 3600


class Studio:
    def __init__(
        self,
        folder: Path,
        *,
        db: str | None = None,
        temporal: str | None = None,
        unattended: bool = False,
        concurrency: int | None = None,
        rate_limit: int | None = None,
        queue_limit: int | None = None,
    ) -> None:
        self.folder, self.unattended = _writable(folder, unattended), unattended
        self.caller = ADMIN  # See `limited_to` for any other.
        self.project = Project(self.folder, read_only=unattended)
        self.database = Database(db, self.folder)
        self.files = StoredFiles(self.database)
        self.documents = Documents(self.project, self.database)
        self.drafts = Drafts()
        self.python_graphs = PythonGraphs(self.project)
        self.watcher = Watcher(self.project)
        self.watcher.subscribers.add(self.documents.files_changed)
        cluster = Cluster.configured(self.database, temporal)
        self.dispatcher: Dispatcher = cluster or WorkerPool(
            self.database, limit=concurrency, unattended=unattended
        )
        self.is_draining = False
        self.drains: Subscribers[None] = Subscribers()  # hear that it begins to
        self.threads, self.feed = ThreadReader(self.database), self.dispatcher.feed
        self.documents.moved.add(self.feed.threads.tell)  # The feed does not poll for threads' paths.
        self.admission = Admission(self.database, rate_limit, queue_limit)
        self.runs = Runs(self.dispatcher, self.project, self.python_graphs, self.flush, self.admission)
        self.replies = Replies(self.runs, self.threads, self.feed, resumes=unattended or bool(cluster))
        self.batches = Batches(self.dispatcher, self.project, self.runs, self.flush, resumes=unattended)
        self.triggers = Triggers(self.dispatcher, self.project, self.runs, with_webhooks=unattended)
        self.tries = Tries(self.database, self.runs)
        self.evals = Evals(self.dispatcher, resumes=unattended)
        self.pins = Pins(self.database, self.documents, self.runs.with_schemas, unattended)
        self.histories = Histories(self.database)
        self.traces = Traces(self.threads, self.feed)

    @asynccontextmanager
    async def at_work(self) -> AsyncIterator[None]:
        """Keeps the background work going for as long as the server runs."""
        if not self.unattended:
            await self.documents.finish_interrupted()
        await self.watcher.start()
        await self.dispatcher.start()
        chores = [
            asyncio.create_task(self.feed.watch_lists()),
            asyncio.create_task(self.runs.take_up_waiting()),
            asyncio.create_task(self.batches.keep_going()),
            asyncio.create_task(self.evals.keep_going()),
            asyncio.create_task(self._sweep()),
            asyncio.create_task(keep_sending(self.database)),
            asyncio.create_task(announce_providers(self.project, self.watcher, self.dispatcher.expect)),
        ]
        if self.unattended:
            chores.append(asyncio.create_task(self.triggers.keep_firing(self.watcher)))
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await self.drafts.flush()
            await self.watcher.stop()
            await self.documents.close()
            await self.pins.flush()
            await self.dispatcher.close()

    async def _sweep(self) -> None:
        """Remove the uploads that no thread has taken in time, and the links whose pauses are over."""
        while True:
            with suppress(StoreError):  # the feed tells of it
                await asyncio.to_thread(sweep, self.database)
                await asyncio.to_thread(pause_links.sweep, self.database)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def drain(self) -> None:
        """Let running nodes finish, and leave their threads queued. Then let waiting requests return."""
        self.is_draining = True
        self.drains.tell(None)
        self.triggers.drain()
        self.batches.drain()
        self.evals.drain()
        await self.dispatcher.drain()
        self.feed.end_waits()

    def bookmarks(self, graph: str) -> Bookmarks:
        return (NoBookmarks if self.unattended else Bookmarks)(self.folder, self.documents.follow(graph))

    async def flush(self) -> None:
        """Put all that has been typed or drawn, in any tab, on disk."""
        await self.drafts.flush()
        await self.documents.flush()


def _writable(folder: Path, unattended: bool) -> Path:
    """The folder, made if need be. Finding out now beats losing the first edit."""
    folder = folder.expanduser().resolve()
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the folder that holds your graphs: {folder.parent}")
    places = [folder / ".studio"] if unattended else [folder, folder / ".studio"]
    try:
        (folder / ".studio").mkdir(parents=True, exist_ok=True)
        for place in places:
            tempfile.TemporaryFile(dir=place).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {places[0]}: {error.strerror}. Graph Studio saves its work there, "
            "so make the folder writable or use a copy of the project."
        ) from None
    return folder
