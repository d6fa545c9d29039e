"""Running work nodes: inline or beside the engine, with their timeouts and retries."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from inspect import isawaitable
from time import time
from typing import Any

from studio.engine.attempt import Attempt, RunContext, current_attempt
from studio.engine.command import Command
from studio.engine.countdown import Countdown, current_countdowns
from studio.engine.failures import NodeTimeout, clipped, remaining, retry_wait
from studio.engine.gates import Gates
from studio.engine.hosts import Host, in_thread
from studio.engine.journal import Journal, Outcome
from studio.engine.node_api import EXTERNAL
from studio.engine.records import Carry, EventRecord, StartRecord, StepDraft
from studio.engine.stepper import Stepper
from studio.engine.tasks import Body, Task
from studio.engine.timers import Timers, retry_slot
from studio.errors import is_final
from studio.graph.fields import Json

MAX_THREADS = 256  # sync nodes at once in one run; further ones wait their turn


class NodeRunner:
    def __init__(self, stepper: Stepper, gates: Gates, journal: Journal, host: Host) -> None:
        self._stepper, self._gates, self._host = stepper, gates, host
        self._context = RunContext(stepper.settings, journal, gates.asked, self._announce, stepper.is_caught)
        self.running: dict[Task, Attempt] = {}
        self.delayed = gates.waits.delayed
        self.timers = Timers(stepper, gates, host)
        # By visit, the failures whose retry waits began in an earlier call.
        self.retries = {key: visit.retry for key, visit in stepper.progress.unfinished.items() if visit.retry}
        self._threads = 0
        self._countdowns: dict[Body, Countdown] = {}  # of the subgraphs that have a timeout
        self._awaited: dict[Body, set[Task]] = {}  # what still runs in each subgraph that is complete
        self._queue: deque[tuple[Task, StartRecord | None]] = deque()

    def _announce(self, attempt: Attempt, record: EventRecord) -> None:
        outbox = self._stepper.outbox
        if attempt.inline:
            outbox.announce(record)
        elif outbox.is_watched:
            self._host.post(partial(outbox.announce, record))

    def launch(self, task: Task, start: StartRecord | None, alone: bool) -> None:
        executor = task.compiled.executor
        assert executor is not None
        stepper = self._stepper
        inline = executor.is_instant or (
            alone and self._host.may_block and not executor.is_async and not task.compiled.timeout
        )
        if not (inline or executor.is_async) and self._threads >= MAX_THREADS:
            self._queue.append((task, start))
            return
        if start is not None:
            stepper.outbox.announce(start)
        state = stepper.shown(task)
        attempt = Attempt(task, state, stepper.progress.unfinished[task.key], self._context)
        task.attempts += 1
        # Nothing checks the budget before a call of another library's, and any node may make one.
        journal = self._context.journal
        if EXTERNAL in journal.replies and (why := journal.over_budget(stepper.settings.budget)):
            stepper.stop(Outcome("stopped", "budget", why))
            return
        spans = stepper.settings.spans
        run = executor.run if spans is None else partial(spans.attempt, task.compiled)
        if not inline:
            self._spawn(attempt, partial(run, state, attempt), threaded=not executor.is_async)
            return
        attempt.inline = True
        previous = current_attempt.set(attempt)
        result = error = None
        try:
            result = run(state, attempt)
        except BaseException as raised:
            error = raised
        current_attempt.reset(previous)
        if type(result) is not dict and isawaitable(result):
            attempt.inline = False
            self._spawn(attempt, lambda: result, threaded=False)
        else:
            self._settle(attempt, result, error)

    def _spawn(self, attempt: Attempt, call: Callable[[], Any], threaded: bool) -> None:
        self.running[attempt.task] = attempt
        attempt.threaded = threaded
        self._threads += threaded
        bodies = attempt.task.area.enclosing() if self._countdowns else ()
        around = [self._countdowns[body] for body in bodies if body in self._countdowns]
        attempt.cancel = self._host.spawn(partial(self._run, attempt, call, around))
        if attempt.given_up:  # its time ran out before there was a way to cancel it
            attempt.cancel()

    async def _run(self, attempt: Attempt, call: Callable[[], Any], countdowns: list[Countdown]) -> None:
        current_attempt.set(attempt)
        timeout, timer = attempt.task.compiled.timeout, None
        if timeout is not None:
            # By a timer and not by cancelling alone, which a node may swallow.
            countdowns.append(timer := Countdown(timeout))
            timer.start(partial(self._expire, attempt, timeout))
        if countdowns:
            current_countdowns.set((*current_countdowns.get(), *countdowns))
        try:
            result, error = await in_thread(call) if attempt.threaded else (call(), None)
            if isawaitable(result):
                result = await result
        except BaseException as raised:
            result, error = None, raised
        if timer is not None:
            timer.cancel()
        self._host.post(partial(self._report, attempt, result, error))

    def _expire(self, attempt: Attempt, timeout: float) -> None:
        attempt.give_up()
        self._host.post(partial(self._report, attempt, None, NodeTimeout(attempt.node, timeout)))

    def _report(self, attempt: Attempt, result: object, error: BaseException | None) -> None:
        if self.running.get(attempt.task) is attempt:
            self._forget(attempt)
            attempt.cancel = None  # it refers back to the attempt: a cycle that only the collector could free
            self._settle(attempt, result, error)
        self._start_queued()

    def _start_queued(self) -> None:
        while self._queue and self._threads < MAX_THREADS and self._stepper.halt is None:
            task, start = self._queue.popleft()
            if not (task.gone or self._stepper.in_completed_subgraph(task)):
                self.launch(task, start, False)

    def _forget(self, attempt: Attempt) -> None:
        del self.running[attempt.task]
        self._threads -= attempt.threaded
        for body in attempt.task.area.enclosing() if self._awaited else ():
            if tasks := self._awaited.get(body):
                tasks.discard(attempt.task)
                if not tasks:
                    del self._awaited[body]
                    self._stepper.due.append(body)

    def _settle(self, attempt: Attempt, result: object, error: BaseException | None) -> None:
        stepper, task = self._stepper, attempt.task
        attempt.given_up = True  # so that whatever it left running is ignored
        if attempt.broken is not None:
            raise attempt.broken
        spans = stepper.settings.spans
        if attempt.aborted is not None:
            if spans is not None:
                spans.settle(attempt, attempt.aborted)
            stepper.fail(task, attempt.aborted, may_be_caught=False)
            return
        if attempt.over_budget:
            stepper.stop(Outcome("stopped", "budget", attempt.over_budget))
            return
        if attempt.questions:
            task.attempts -= 1
            self._gates.question(task, attempt.questions)
            return
        more: StepDraft = {"work": True}
        if attempt.printed:
            more["printed"] = clipped(stepper.settings.redact(attempt.printed))
        if error is None:
            try:
                carry: Carry = {}
                if type(result) is not dict and isinstance(result, Command):
                    if (targets := result.targets()) is not None:
                        carry["goto"] = more["goto"] = targets
                    result = result.update
                stepper.conclude(task, stepper.writes(task, result), carry, "node", more)
            except Exception as raised:
                error = raised
        if spans is not None:
            spans.settle(attempt, error)
        if error is None:
            return
        if not isinstance(error, Exception | SystemExit | asyncio.CancelledError):
            raise error
        self._failed(task, error, {"printed": more["printed"]} if attempt.printed else {})

    def _failed(self, task: Task, error: BaseException, more: dict[str, Json]) -> None:
        stepper, retry = self._stepper, task.compiled.retry
        attempts = stepper.progress.unfinished[task.key].retries + 1  # across pauses and crashes
        if retry is None or attempts >= retry.attempts or is_final(error):
            stepper.fail(task, error, **more)
            return
        described = stepper.described(task, error)
        wait = retry_wait(retry, attempts, described.get("retry_after", 0))
        stepper.failure(task, described, attempt=attempts, attempts=retry.attempts, wait=wait, **more)
        self.delay(task, wait, stepper.progress.unfinished[task.key].failures)

    def resume_retry_wait(self, task: Task) -> bool:
        """Delay the task for the rest of a retry's wait that a stop or a crash cut short, if any is left."""
        failure, retry = self.retries.pop(task.key, None), task.compiled.retry
        if failure is None or retry is None:
            return False
        data = failure["data"]
        due = retry_wait(retry, data["attempt"], data.get("retry_after", 0))
        wait = min(data["wait"], due)  # a newer graph may wait less
        rest, failures = (
            remaining(wait, failure["time"]),
            self._stepper.progress.unfinished[task.key].failures,
        )
        pause = self._gates.asked.get((task.key, retry_slot(failures)))
        if pause.state != "open" if pause else not rest:
            return False
        details = {key: data[key] for key in ("node", "type", "message", "attempt", "attempts")}
        details["wait"] = round(rest, 1)
        self._stepper.outbox.add(
            {**failure, "type": "event", "event": "node_retry", "data": details, "time": time()}
        )
        self.delay(task, rest, failures)
        return True

    def delay(self, task: Task, seconds: float, failures: int) -> None:
        """Make the task ready again after a while, for the attempt that follows so many failures."""

        def wake() -> None:
            if self.delayed.pop(task, None):
                self._stepper.schedule.offer(task)

        if self.timers.before_retry(task, failures, seconds):
            return
        if seconds:
            self.delayed[task] = self.after(seconds, wake)
        else:
            self._stepper.schedule.offer(task)

    def after(self, seconds: float, action: Callable[[], None]) -> Callable[[], None]:
        async def sleep() -> None:
            await asyncio.sleep(seconds)
            self._host.post(action)

        return self._host.spawn(sleep)

    def time(self, body: Body, seconds: float, expire: Callable[[], None]) -> Callable[[], None]:
        """Count down a subgraph's timeout, and return a function that cancels it."""
        countdown = self._countdowns[body] = Countdown(seconds)

        async def count() -> None:
            over = asyncio.Event()
            countdown.start(over.set)
            try:
                await over.wait()
            finally:
                countdown.cancel()
            self._host.post(expire)

        def cancel() -> None:
            self._countdowns.pop(body, None)
            stop_counting()

        stop_counting = self._host.spawn(count)
        return cancel

    def runs_nodes_in(self, body: Body) -> bool:
        """Whether nodes still run in the subgraph. If so, it becomes due again once they have ended."""
        if tasks := self.running.keys() & body.tasks():
            self._awaited[body] = tasks
        return bool(tasks)

    def give_up(self, body: Body | None = None) -> None:
        """Cancel the running and delayed nodes, in one body or everywhere. A late result is dropped."""
        for task in [*self.running, *self.delayed] if body is None else body.tasks():
            if attempt := self.running.get(task):
                self._forget(attempt)
                attempt.give_up()
            elif cancel := self.delayed.pop(task, None):
                cancel()
        if self._queue:  # or the run could end before anything reports that there is room
            self._host.post(self._start_queued)
