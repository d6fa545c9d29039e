"""The engine's main loop: one call that drives a thread until nothing more can run.

It never waits or touches the store by itself. It yields what it needs, and its driver does that in the
way that suits the caller, so `invoke`, `stream` and their async forms are all this one loop.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import time
from typing import Any, TypeAlias

from studio.engine.channel_schemas import Misfit
from studio.engine.control import Control
from studio.engine.failures import NodeTimeout, describe, remaining, retry_wait
from studio.engine.gates import Gates, address
from studio.engine.hosts import Host
from studio.engine.journal import Journal, Outcome, Requests
from studio.engine.keeper import Standstill
from studio.engine.node_runner import NodeRunner
from studio.engine.outbox import Finished, Outbox
from studio.engine.plan import Plan
from studio.engine.progress import Progress
from studio.engine.records import ENTER, ROUTE, StartRecord
from studio.engine.replay import pack_reduced
from studio.engine.settings import Settings
from studio.engine.skipping import can_be_skipped, skip, warn_of_strays
from studio.engine.stepper import Stepper, retries_left
from studio.engine.tasks import Body, Task
from studio.engine.values import State
from studio.errors import StudioError
from studio.graph.kinds import ApprovalNode, WaitNode

# What the driver must do: make a blocking call, hand a finished node to the stream, or wait for the inbox.
Need: TypeAlias = Callable[[], object] | Finished | None

STOPPED = Outcome("stopped", "requested", "Stopped on request. Resume to go on.")
_STEPS_A_COMMIT = 500  # bounds a stretch of control nodes, which need no commit of their own


class Execution:
    def __init__(
        self, plan: Plan, progress: Progress, journal: Journal, settings: Settings, host: Host
    ) -> None:
        self._journal, self._host = journal, host
        self._outbox = Outbox(journal, settings)
        self._set_up_turn(plan, progress, settings)
        self._is_leaving = False
        self._timers: dict[Body, Callable[[], None]] = {}
        self.outcome: Outcome | None = None
        self.state = State()
        self.is_durable = journal.durable

    def _set_up_turn(self, plan: Plan, progress: Progress, settings: Settings) -> None:
        self._settings = settings
        self._stepper = Stepper(plan, progress, self._outbox, settings)
        self._control = Control(self._stepper)
        self._gates = Gates(self._stepper)
        self._runner = NodeRunner(self._stepper, self._gates, self._journal, self._host)

    def run(self) -> Generator[Need, None, None]:
        stepper, outbox, runner, inbox = self._stepper, self._outbox, self._runner, self._host.inbox
        ready, progress, keeper = stepper.schedule.ready, stepper.progress, self._settings.keeper
        self._begin()
        while self.outcome is None:
            while inbox:
                inbox.popleft()()
            if stepper.due:
                self._complete_subgraphs()
            starting = self._advance()
            if outbox.unsaved:
                yield outbox.commit
                if progress.origins >= keeper.due and not runner.running:  # whose calls are stored apart
                    yield keeper.save
            if outbox.is_watched:
                outbox.announce_saved()
                while outbox.finished:
                    yield outbox.finished.popleft()
            if starting:
                while inbox:
                    inbox.popleft()()
                self._launch(starting)
            if (ready and stepper.halt is None) or inbox or outbox:
                continue
            if stepper.due and self._complete_subgraphs():
                continue
            if runner.running or (runner.delayed and stepper.halt is None):
                yield None
            else:
                yield from self._end()
                stepper, runner, keeper = self._stepper, self._runner, self._settings.keeper  # of a next turn
                ready = stepper.schedule.ready

    def wind_down(self) -> None:
        """Start no more nodes, but save those that are running, as when a stream's reader has left."""
        self._outbox.finished.clear()
        self._is_leaving = True
        self._stepper.stop(Outcome("ready"))

    def abandon(self, outcome: Outcome) -> None:
        """Release the thread at once, after an error that did not come from a node."""
        if self.outcome is None:
            self.outcome = outcome
            self._cancel()
            if self._settings.spans is not None:
                self._settings.spans.end(outcome)
            with suppress(StudioError):  # the lease will lapse instead
                self._journal.close(outcome, outcome.record(), None)

    def _begin(self) -> None:
        if self._settings.spans is not None:
            self._settings.spans.begin()
        self._journal.listen(
            lambda requests: self._host.post(partial(self._receive, requests)),
            lambda error: self._host.post(partial(_raise, error)),
        )
        self._outbox.add({"type": "begin", "time": time(), "data": {}})
        for record in self._settings.opening:
            self._outbox.add_stored(record)
        self._stepper.warn(self._settings.doubted, None, ())
        self._settings.doubted.clear()
        warn_of_strays(self._stepper, self._settings.requests.pins)
        if self._settings.requests.stop:
            self._stepper.stop(STOPPED)
        if self._is_leaving:
            self.wind_down()
        for area in () if self._settings.keeper.standstill else list(self._stepper.schedule.areas.values()):
            if area.owner is not None:
                self._start_timer(area.owner)

    def _receive(self, requests: Requests) -> None:
        self._gates.receive(requests)
        if requests.stop:
            self._stepper.stop(STOPPED)
            if self._settings.cancel_on_stop:
                self._runner.give_up()

    def _advance(self) -> list[tuple[Task, StartRecord | None]]:
        """Run the ready tasks that take no time. Return the work nodes to start once those are saved."""
        stepper, outbox = self._stepper, self._outbox
        ready, starting = stepper.schedule.ready, []
        most, pins = _STEPS_A_COMMIT + len(ready), self._gates.requests.pins
        # A stream's reader gets each finished node before anything new starts.
        while ready and most and stepper.halt is None and not (self._settings.streaming and outbox):
            most -= 1
            task = ready.popleft()
            if task.gone or (stepper.completing and stepper.in_completed_subgraph(task)):
                continue
            try:
                if task.stage != ENTER:
                    self._continue(task)
                elif not self._gates.admit(task):
                    continue
                elif (
                    pins
                    and (output := pins.get(address(task.area.scope.path, task.compiled.name)))
                    and can_be_skipped(task.compiled)
                ):
                    skip(stepper, task, output)
                elif task.compiled.executor is None:
                    self._enter(task)
                elif self._runner.retries and self._runner.resume_retry_wait(task):
                    continue
                else:
                    stepper.seen(task)
                    start = None if task.attempts else stepper.start(task)
                    starting.append((task, start))
                    if start is not None and outbox.durable:
                        self._store_start(start)
            except Exception as error:
                stepper.fail(task, error)
        return starting

    def _launch(self, starting: list[tuple[Task, StartRecord | None]]) -> None:
        stepper, runner = self._stepper, self._runner
        waiting = runner.delayed or self._timers or self._gates.waits.waiting or stepper.schedule.ready
        alone = len(starting) == 1 and not (runner.running or waiting)
        for task, start in starting:
            if stepper.halt is None and not task.gone:
                runner.launch(task, start, alone)

    def _store_start(self, start: StartRecord) -> None:
        if self._outbox.unsaved:
            self._outbox.unsaved.append(start)
        else:
            self._journal.note(start)  # not worth a commit of its own

    def _enter(self, task: Task) -> None:
        stepper, compiled = self._stepper, task.compiled
        if isinstance(compiled.spec, ApprovalNode):
            self._gates.approve(task, compiled.spec)
        elif isinstance(compiled.spec, WaitNode):
            self._runner.timers.enter(task, compiled.spec)
        elif "failures" in task.carry and compiled.retry is not None and not task.attempts:
            task.attempts = 1
            wait = retry_wait(compiled.retry, task.carry["failures"])
            self._runner.delay(
                task, remaining(wait, task.carry.get("failed", time())), task.carry["failures"]
            )
        else:
            stepper.enter(task)
            if body := self._control.enter(task):
                self._start_timer(body)

    def _continue(self, task: Task) -> None:
        if task.body is not None:
            if cancel := self._timers.pop(task.body, None):
                cancel()
            self._control.close(task, task.body)
        elif task.stage != ROUTE:
            self._control.release(task)
        elif "passed" in task.carry or self._gates.interrupt(task, "after"):
            self._stepper.step(task, "pass", {"next": self._stepper.moves(task, (), task.carry)})

    def _start_timer(self, body: Body) -> None:
        if (seconds := body.task.compiled.timeout) is not None:
            self._timers[body] = self._runner.time(body, seconds, partial(self._time_out, body, seconds))

    def _time_out(self, body: Body, seconds: float) -> None:
        task, stepper = body.task, self._stepper
        if self._timers.pop(body, None) is None or task.gone or not body.pending:
            return
        self._runner.give_up(body)
        error = NodeTimeout(task.compiled.name, seconds)
        if retries_left(body) or stepper.is_caught(task, timed_out=True):
            body.timeout = error
            self._abandon_body(body)
        else:
            stepper.fail(task, error)  # the frame stays, so a resume goes on inside it

    def _complete_subgraphs(self) -> bool:
        stepper = self._stepper
        due, stepper.due = stepper.due, []
        idle = [body for body in due if not self._runner.runs_nodes_in(body)]
        for body in idle:
            stepper.completing.discard(body)
            if not body.task.gone:
                self._runner.give_up(body)
                self._abandon_body(body)
        return bool(idle)

    def _abandon_body(self, body: Body) -> None:
        """A wait that is given up must not take a signal that a later one needs."""
        asked = (pause for task in body.tasks() for pause in self._gates.waits.of(task))
        self._outbox.withdrawn.update(pause.id for pause in asked if pause.kind == "signal")
        self._stepper.schedule.abandon(body)

    def _end(self) -> Generator[Need, None, None]:
        stepper, progress, root = self._stepper, self._stepper.progress, self._stepper.schedule.root
        outcome = stepper.halt or self._gates.outcome() or Outcome("completed")
        if root.drained and outcome.status in ("ready", "stopped"):
            outcome = Outcome("completed")
        elif outcome.status == "completed" and stepper.halt is None and (root.live or root.jumps):
            outcome = Outcome(
                "failed", "A node's failure was left to a handler that the graph no longer has."
            )
        try:
            merged = progress.overall(stepper.plan.channels)
        except Exception as error:
            merged = progress.overall()
            described = describe("", error, self._settings.redact)
            reason = f"A reducer failed to merge the branches: {described['type']}: {described['message']}"
            reason = described["message"] if isinstance(error, Misfit) else reason
            outcome = Outcome("failed", reason, None, described, error)
        if outcome.status == "completed":
            stepper.warn_of_clashes(merged, None, ())
        end = outcome.record()
        if merged.reduced and self._outbox.durable:
            end["reduced"] = pack_reduced(merged.reduced, [progress.oldest()])

        following: dict[str, Any] | Outcome | None = None

        def close() -> None:
            nonlocal following
            if self._outbox.unsaved:
                self._outbox.commit()
            keeper, waits = self._settings.keeper, self._gates.waits
            with self._journal.lock:  # a node that was given up may still be storing a call
                keeper.save(is_last=True)
            over = waits.over(() if outcome.status == "completed" else progress.cursors)
            ids = [pause.id for pause in over]
            if self._journal.close(outcome, end, ids):
                self.outcome, self.state = outcome, merged.state
                waits.forget(over)
                keeper.keep(end, self._standstill() if outcome.status == "paused" else None)
            elif outcome.status == "completed" and self._settings.next_turn is not None:
                following = self._settings.next_turn(end, ids)

        if self._outbox.durable:
            yield close
        else:
            close()
        self._outbox.announce_saved()
        if self.outcome is not None or following is not None:
            self._cancel()
            self._outbox.announce(end)
            if self._settings.spans is not None:
                self._settings.spans.end(outcome)
        if isinstance(following, Outcome):
            self.outcome, self.state = following, merged.state
            self._outbox.announce(following.record())
        elif following is not None:
            self._set_up_turn(stepper.plan, progress, replace(self._settings, **following))
            self._begin()

    def _standstill(self) -> Standstill | None:
        """None if the next run has to visit every branch: to restart timeouts, or to check questions."""
        stepper, waits = self._stepper, self._gates.waits
        if self._timers or stepper.completing or waits.has_outdated:
            return None
        return Standstill(stepper.schedule, waits, stepper.has_termination)

    def _cancel(self) -> None:
        self._runner.give_up()
        while self._timers:
            self._timers.popitem()[1]()


def _raise(error: Exception) -> None:
    raise error
