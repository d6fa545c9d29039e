"""The dispatcher of the command line when it has no Temporal: whoever waits for a thread drives it."""

from __future__ import annotations

from studio.engine.settings import Observers
from studio.errors import ThreadBusy
from studio.runtime import driving
from studio.runtime.bundle import Bundle
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.run import Run
from studio.runtime.session import Session
from studio.sdk.built import bundle_of
from studio.service.dispatcher import Dispatcher, OnEvent, OnNotice
from studio.service.worker_loop import take_or_give_up
from studio.store.database import Database


class InProcess(Dispatcher):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._loader = PlanLoader(database, bundle_of)  # for all the rows of a batch

    def prepare(self, bundle: Bundle, path: str) -> None:
        self._loader.add(bundle, path)

    async def see_through(self, thread_id: str) -> None:
        if isinstance(session := take_or_give_up(self._loader, thread_id), Session):
            async for _ in session.awaiting(Observers(cancel_on_stop=True)):
                pass

    async def drive(self, thread_id: str) -> Run:
        """If this is cancelled, the thread is left stopped. Raises `ThreadBusy` if it has a driver."""
        # On the loop itself, so that Ctrl-C cannot come between the lease and the run that gives it back.
        if (session := driving.take(self._loader, thread_id)) is None:
            return self.threads.get(thread_id)
        async for _ in session.awaiting(Observers(cancel_on_stop=True)):
            pass
        return session.result()

    def run(self, thread_id: str, on_event: OnEvent, on_notice: OnNotice) -> Run:
        """Nodes run on the calling thread, with no event loop around them, as they do under `invoke`."""
        while True:
            try:
                return driving.drive(
                    self.database, thread_id, on_event=on_event, cancel_on_stop=True, built=bundle_of
                )
            except ThreadBusy:  # as when it was answered while another process ran it
                self.wait_until_idle(thread_id)
