"""A worker: one process that drives many threads, each within a heartbeating activity.

The lease decides who drives a thread, and Temporal only who tries. So a driver that Temporal has given up
on goes on for as long as its lease holds, and its successor waits for that.
"""

from __future__ import annotations

import asyncio
import warnings
from contextlib import suppress
from functools import partial
from itertools import count
from time import sleep

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import PollerBehaviorSimpleMaximum
from temporalio.worker import Worker as TemporalWorker

from studio.errors import StoreError, StudioError, ThreadBusy
from studio.runtime.notify.sending import keep_sending
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.printing import keeping_prints
from studio.runtime.redirects import keep_redirects_apart
from studio.runtime.session import Sharing
from studio.sdk.built import bundle_of
from studio.service.cluster import temporal
from studio.service.cluster.client import Cluster
from studio.service.cluster.settings import TemporalError
from studio.service.triggers.triggers import fire_schedules
from studio.service.worker_loop import SharedRuns, described, finish, log, take_or_give_up
from studio.store import lifecycle, listing, rows

SWEEP_SECONDS = 2.0
SWEEP_SIZE = 32
_SWEEPS_REMEMBERED = 10
_BUSY_SECONDS = 0.25
_GOODBYE_SECONDS = 5.0


class Worker:
    def __init__(self, cluster: Cluster, concurrency: int) -> None:
        self._cluster, self._database, self._concurrency = cluster, cluster.database, concurrency
        self._runs = SharedRuns(one_loop=False)
        self._heartbeat = temporal.silence() / 4

    async def work(self, until: asyncio.Event) -> None:
        """Drive threads until the event is set. Then let running nodes finish, and pass the threads on."""
        cluster, settings = self._cluster, self._cluster.settings
        client = await cluster.connect()
        await temporal.check(client, settings)
        worker = TemporalWorker(
            client,
            task_queue=cluster.task_queue,
            workflows=[temporal.ThreadWorkflow],
            activities=[self._attend],
            max_concurrent_activities=self._concurrency,
            max_heartbeat_throttle_interval=self._heartbeat,
            # Nothing is tied to this worker, and few polls are open, so its loss holds little up.
            max_cached_workflows=0,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            disable_eager_activity_execution=True,
        )
        warnings.filterwarnings("ignore", "Cannot find activity to cancel")  # as after a freeze
        with keeping_prints():
            keep_redirects_apart()
            polling, sweeping = asyncio.create_task(worker.run()), asyncio.create_task(self._sweep())
            firing = asyncio.create_task(fire_schedules(cluster))
            log.info(
                "Ready to drive %d threads at once. Project: %s. Database: %s. Temporal: %s, task queue %s.",
                *(self._concurrency, self._database.folder, self._database.backend.shown),
                *(settings.address, cluster.task_queue),
            )
            sending = asyncio.create_task(keep_sending(self._database))
            ending = asyncio.create_task(until.wait())
            done, _ = await asyncio.wait(
                (polling, sweeping, firing, ending), return_when=asyncio.FIRST_COMPLETED
            )
            sweeping.cancel()
            firing.cancel()
            leaving = asyncio.create_task(worker.shutdown())
            await self._drain()
            sending.cancel()
            await asyncio.wait([leaving, sending], timeout=_GOODBYE_SECONDS)  # Temporal may be down
        if polling in done:
            raise TemporalError(f"Temporal at {settings.address} ended this worker: {polling.exception()}")
        done.pop().result()

    async def _drain(self) -> None:
        log.info(
            "Draining: running nodes finish, then other workers go on. A second signal ends this at once."
        )
        self._runs.drain()
        while self._runs:
            await asyncio.sleep(0.05)

    @activity.defn(name=temporal.ACTIVITY)
    async def _attend(self, thread_id: str) -> bool:
        """Drive a thread, with heartbeats. True if it needs another worker."""
        if self._runs.is_draining:
            return True
        driving = asyncio.wrap_future(self._runs.start(partial(self._drive, thread_id)))
        while not driving.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([driving], timeout=self._heartbeat.total_seconds())
            if not driving.done():
                activity.heartbeat()
        if (error := driving.exception()) is not None:
            log.error("%s: %s", thread_id, error, exc_info=None if isinstance(error, StudioError) else error)
            # Its message may quote the thread's state, which Temporal is not to hold.
            raise ApplicationError("See the worker's log.", category=ApplicationErrorCategory.BENIGN)
        return driving.result()

    def _drive(self, thread_id: str, sharing: Sharing) -> bool:
        while not sharing.leave.done():
            try:
                if (status := self._status(thread_id)) is None:
                    return False
                if status == "ready":
                    session = take_or_give_up(PlanLoader(self._database, bundle_of), thread_id)
                    if outcome := finish(session, sharing):
                        log.info("%s: %s", thread_id, described(outcome))
                        return outcome.status == "ready"
            except ThreadBusy as error:
                log.info("%s", error)
            sleep(_BUSY_SECONDS)
        return True

    def _status(self, thread_id: str) -> str | None:
        """The thread's status, if it is this queue's and goes on. The store decides that, not Temporal."""
        with self._database.read() as connection:  # with no lock, which a frozen driver may hold
            row = rows.find(connection, thread_id)
        if row is None or row.queue != self._cluster.settings.queue or not row.runnable:
            return None
        if lifecycle.has_crashed(row):
            with self._database.write() as connection:
                if lifecycle.may("retry", row := lifecycle.lock_idle(connection, thread_id)):
                    row = lifecycle.retry(connection, row)
        summary = listing.summary_of(row)
        return summary.status if summary.goes_on else None

    async def _sweep(self) -> None:
        """Offer what Temporal may not know of: a thread never handed over, or one past its deadline."""
        trouble = None
        offered: set[tuple[str, int]] = set()  # or a long queue would cost Temporal more than its threads do
        for turn in count():
            if trouble or turn % _SWEEPS_REMEMBERED == 0:
                offered.clear()
            try:
                await temporal.check(await self._cluster.connect(), self._cluster.settings)
                for thread in await asyncio.to_thread(self._undriven):
                    if thread not in offered:
                        await self._cluster.offer(thread[0], wake=False)
                        offered.add(thread)
            except StoreError as error:
                if type(error) is not trouble:
                    log.error("%s This worker keeps trying.", error)
                trouble = type(error)
            else:
                if trouble is not None:
                    log.info("Connected again.")
                trouble = None
            await asyncio.sleep(min(SWEEP_SECONDS, self._database.lease_seconds / 5))

    def _undriven(self) -> list[tuple[str, int]]:
        self._database.backend.evict_frozen()
        self._cluster.threads.enforce_deadlines()
        return listing.queued_for_temporal(self._database, self._cluster.settings.queue, SWEEP_SIZE)
