"""`worker`: its project, its log and its signals."""

from __future__ import annotations

import asyncio
import os
import signal

from studio.cli.project import existing_folder
from studio.cli.service_log import start_log
from studio.errors import InputError
from studio.graph.python.projects import open_project
from studio.service.cluster.client import Cluster
from studio.service.cluster.settings import Settings
from studio.service.worker_loop import log
from studio.service.workers.processes import exit_promptly, let_forks_be_terminated
from studio.store.database import Database

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def worker(folder: str, db: str | None, temporal: str | None, concurrency: int) -> None:
    settings = Settings.given(temporal)
    if settings is None:
        raise InputError(
            "A worker needs Temporal's address. Give --temporal HOST:PORT, or set STUDIO_TEMPORAL."
        )
    project = existing_folder(folder)
    cluster = Cluster(Database(db or None, project), settings)
    open_project(project.resolve())
    os.chdir(project)
    from studio.service.cluster.worker import Worker

    start_log()

    async def until_signalled() -> None:
        loop, signalled = asyncio.get_running_loop(), asyncio.Event()

        def drain(*_: object) -> None:
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(signalled.set)

        for number in _SIGNALS:
            signal.signal(number, drain)
        await Worker(cluster, concurrency).work(signalled)
        log.info("Stopped.")
        exit_promptly(0)

    let_forks_be_terminated()
    asyncio.run(until_signalled())
