"""Driving a batch's rows in this process, with each version of the graph planned and imported once."""

from __future__ import annotations

from studio.engine.plan import Plan
from studio.runtime import driving, versions
from studio.runtime.bundle import Bundle
from studio.runtime.planning import plan_of
from studio.runtime.run import Run
from studio.runtime.session import Observers
from studio.runtime.threads import Threads
from studio.service.batch.budget import BatchBudget
from studio.store.rows import ThreadRow


class LocalRows:
    def __init__(self, threads: Threads, bundle: Bundle) -> None:
        """This imports the graph's Python."""
        self._threads = threads
        self._plan = plan_of(bundle)
        self._plans = {bundle.version(threads.database.folder).digest: self._plan}

    def _plan_for(self, row: ThreadRow) -> Plan:
        if ".py:" in row.graph:  # it has no version but the one that its file builds
            return self._plan
        if row.version not in self._plans:
            database = self._threads.database
            with database.read() as connection:
                pinned = versions.pinned(database, connection, row)
            self._plans[row.version] = plan_of(pinned)
        return self._plans[row.version]

    async def drive(self, thread_id: str, purse: BatchBudget) -> Run:
        # On the loop itself, so that Ctrl-C cannot come between the lease and the run that gives it back.
        session = driving.take(self._threads.database, thread_id, self._plan_for)
        if session is None:
            return self._threads.get(thread_id)
        purse.cover(session)
        async for _ in session.awaiting(Observers(cancel_on_stop=True)):
            pass
        return session.result()
