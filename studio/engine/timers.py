"""Waiting for a time or a signal: `wait` nodes, and long waits before a retry.

Each is a pause, so its deadline is in the store. The run sits a short one out, and ends at any other.
"""

from __future__ import annotations

import asyncio
from dataclasses import replace
from time import time

from studio.engine import routing
from studio.engine.gates import Gates
from studio.engine.hosts import Host
from studio.engine.journal import WAITS, Outcome, PauseStatus
from studio.engine.node_api import Answer
from studio.engine.records import Carry
from studio.engine.stepper import Stepper
from studio.engine.tasks import Task
from studio.errors import InputError, StateError
from studio.graph.fields import Json
from studio.graph.kinds import WaitNode
from studio.graph.times import SHORT_WAIT, moment_of, seconds_of
from studio.text.wording import waits_for


def signal_slot(name: str) -> str:
    return f"signal {name}"


def retry_slot(failures: int) -> str:
    return f"retry {failures}"


class Timers:
    def __init__(self, stepper: Stepper, gates: Gates, host: Host) -> None:
        self._stepper, self._gates, self._host = stepper, gates, host

    def enter(self, task: Task, spec: WaitNode) -> None:
        if spec.signal is None:
            self._for_time(task, spec)
        else:
            self._for_signal(task, spec, spec.signal)

    def _for_time(self, task: Task, spec: WaitNode) -> None:
        stepper = self._stepper
        if (pause := self._gates.asked.get((task.key, "timer"))) is None:
            began = self._began(task)
            deadline = self._moment(task) if spec.for_ is None else began + seconds_of(spec.for_, "for")
            if deadline - time() > SHORT_WAIT and not stepper.outbox.durable:
                raise InputError(
                    f"It {waits_for(None, deadline)}, which is over a minute away and needs a store. "
                    "Compile the graph with checkpointer=Store()."
                )
            if deadline > time() and not stepper.settings.skips_timers:
                pause = self._ask(task, "timer", deadline, {})
        if pause is None or pause.state != "open":
            stepper.conclude(task, (), {})
        else:
            self._wait(task, pause, sits=pause.is_short)
            if not pause.is_short:
                stepper.schedule.free_slots(task)

    def _moment(self, task: Task) -> float:
        name, value = task.compiled.name, task.compiled.expressions["until"](self._stepper.shown(task))
        moment, is_assumed = moment_of(value)
        if is_assumed:
            message = f'Node "{name}": {value} has no offset such as +01:00 or Z, so it is taken as UTC.'
            self._stepper.outbox.warn(name, task.area.scope.path, {"message": message})
        return moment

    def _for_signal(self, task: Task, spec: WaitNode, signal: str) -> None:
        stepper, gates, compiled = self._stepper, self._gates, task.compiled
        pause, handlers = gates.asked.get((task.key, signal_slot(signal))), compiled.handlers(True)
        if pause is not None and pause.answer is not None and self._take(task, spec, pause.answer):
            return
        is_spent = pause is not None and (pause.answer or (not handlers and pause.id in gates.refused_before))
        if pause is None or is_spent:
            began = self._began(task, anew=pause is not None)
            deadline = None if spec.timeout is None else began + seconds_of(spec.timeout, "timeout")
            pause = self._ask(task, signal_slot(signal), deadline, {"signal": signal})
        late = f'The signal "{signal}" did not come to "{compiled.name}" in time.'
        if pause.state == "open":
            self._wait(task, pause, sits=False)
            stepper.schedule.free_slots(task)
        elif handlers:
            carry: Carry = {"error": {"node": compiled.name, "type": "TimeoutError", "message": late}}
            moves = routing.along(compiled, task.area.scope, handlers)
            stepper.step(task, "node", {"next": moves, "carry": carry})
        else:
            gates.hold(task, Outcome("stopped", "expired", f"{late} Resume to wait again."))

    def _take(self, task: Task, spec: WaitNode, answer: Answer) -> bool:
        """False if the value has failed the node before, and still does not fit. Another is then awaited."""
        stepper, is_skipped = self._stepper, answer.choice == "skip"
        try:
            writes = (
                [] if is_skipped or spec.into is None else stepper.writes(task, {spec.into: answer.value})
            )
        except StateError:
            if stepper.progress.unfinished[task.key].failures:
                return False
            raise
        stepper.conclude(task, writes, {})
        return True

    def _began(self, task: Task, *, anew: bool = False) -> float:
        """When the visit started. A stop withdraws its pause, and a resume must not start its clock again."""
        visit = self._stepper.progress.unfinished.get(task.key)
        if visit is None or not visit.started or anew:
            self._stepper.enter(task)
            return time()
        return visit.started

    def before_retry(self, task: Task, failures: int, seconds: float) -> bool:
        """Wait by a pause, if the task has one or its worker is to be freed. If not, the caller must wait.

        It keeps its place in a map, or every other item would call the service that has just refused.
        """
        stepper, slot = self._stepper, retry_slot(failures)
        pause, deadline = self._gates.asked.get((task.key, slot)), time() + seconds

        # A subgraph's timeout runs only while there is a driver.
        may_leave = stepper.settings.frees_worker and not any(
            body.task.compiled.timeout for body in task.area.enclosing()
        )
        if pause is not None and pause.state != "open":
            stepper.schedule.offer(task)
            return True
        if pause is None and not (seconds > SHORT_WAIT and may_leave):
            return False
        if pause is None or (pause.deadline or 0) > deadline + 1:  # a newer graph waits less
            pause = self._ask(task, slot, deadline, {"retry": True})
        self._wait(task, pause, sits=pause.is_short or not may_leave)
        return True

    def _ask(self, task: Task, slot: str, deadline: float | None, data: dict[str, Json]) -> PauseStatus:
        signal, gates = data.get("signal"), self._gates
        message = waits_for(signal, deadline, retry="retry" in data)
        # Those that a newer graph, a timeout or a value that did not fit has left behind.
        outdated = [pause for pause in gates.waits.of(task) if pause.kind in WAITS]
        for pause in outdated:
            gates.asked.pop((pause.key, pause.slot), None)
        kind, replaces = "timer" if signal is None else "signal", [pause.id for pause in outdated]
        return gates.ask(task, slot, kind, f"It {message}.", (), data, deadline, replaces)

    def _wait(self, task: Task, pause: PauseStatus, *, sits: bool) -> None:
        gates = self._gates
        gates.waits.wait(task, [pause])
        if not sits:
            return

        async def sleep() -> None:
            await asyncio.sleep((pause.deadline or 0) - time())
            self._host.post(lambda: gates.settle([replace(pause, state="expired")]))

        gates.waits.delayed[task] = self._host.spawn(sleep)
