"""A thread's pauses as the engine knows them, and the tasks that wait for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import inf

from studio.engine.journal import WAITS, Outcome, PauseStatus
from studio.engine.tasks import Area, Task
from studio.text.wording import counted, waits_for


class Waits:
    def __init__(self, pauses: Iterable[PauseStatus]) -> None:
        self.asked: dict[tuple[int, str], PauseStatus] = {}  # by visit and slot
        self.waiting: dict[int, tuple[Task, list[PauseStatus]]] = {}  # by visit
        self.held: dict[Task, Outcome] = {}  # by the cycle guard, a rejection or an expiry
        self.delayed: dict[Task, Callable[[], None]] = {}  # on a timer in this run, with what cancels it
        self._unused: dict[int, list[PauseStatus]] = {}  # by visit, with those that were asked anew
        self._moved: set[Area] = set()  # where a task has begun or ceased to wait
        self.has_outdated = False  # a node's question may no longer be what it would ask
        for pause in pauses:
            self.add(pause)

    def add(self, pause: PauseStatus) -> None:
        self.asked[pause.key, pause.slot] = pause
        self._unused.setdefault(pause.key, []).append(pause)
        self.has_outdated |= pause.before_edit is not None

    def of(self, task: Task) -> list[PauseStatus]:
        """The visit's pauses, but for those that were asked anew."""
        asked = (self.asked.get((task.key, pause.slot)) for pause in self._unused.get(task.key, ()))
        return list({pause.id: pause for pause in asked if pause}.values())

    def pause(self) -> Outcome | None:
        """The outcome if a branch waits. Unless one waits for a person, it says what the next waits for."""
        waits = []
        for task, pauses in self.waiting.values():
            if not task.gone:
                if not pauses or pauses[0].kind not in WAITS:
                    return Outcome("paused")
                waits.append((task, pauses[0]))
        if not waits:
            return None
        task, pause = min(waits, key=lambda wait: (not wait[1].is_retry, wait[1].deadline or inf))
        signal = getattr(task.compiled.spec, "signal", None) if pause.kind == "signal" else None
        what = waits_for(signal, pause.deadline, retry=pause.is_retry)
        more = f" {counted(len(waits), 'wait')} are open." if len(waits) > 1 else ""
        reason = "retry" if pause.is_retry else pause.kind
        return Outcome("paused", reason, f'"{task.compiled.name}" {what}.{more}')

    def wait(self, task: Task, pauses: list[PauseStatus]) -> None:
        self.waiting[task.key] = task, pauses
        self._moved.add(task.area)

    def hold(self, task: Task, outcome: Outcome) -> None:
        self.held[task] = outcome
        self._moved.add(task.area)

    def settle(self, pauses: Iterable[PauseStatus]) -> list[Task]:
        """Take in answers and expiries. Gives the tasks that waited for them."""
        woken = []
        for pause in pauses:
            known = self.asked.get((pause.key, pause.slot))
            if known is None or known.id != pause.id or pause.state == "open":
                continue
            self.asked[pause.key, pause.slot] = pause
            task, awaited = self.waiting.get(pause.key, (None, ()))
            if task is None or all(each.id != pause.id for each in awaited):
                continue
            if not any(self.asked.get((each.key, each.slot), pause).holds_round for each in awaited):
                del self.waiting[pause.key]
                self._moved.add(task.area)
                woken.append(task)
                if cancel := self.delayed.pop(task, None):
                    cancel()
        return [task for task in woken if not task.gone]

    def over(self, live: Iterable[int]) -> list[PauseStatus]:
        """The pauses of all visits but these."""
        return [pause for key in self._unused.keys() - live for pause in self._unused[key]]

    def forget(self, pauses: Iterable[PauseStatus]) -> None:
        """Drop the pauses of visits that are over."""
        for pause in pauses:
            self.asked.pop((pause.key, pause.slot), None)
            self.waiting.pop(pause.key, None)
            self._unused.pop(pause.key, None)

    def begin_run(self, settled: Iterable[PauseStatus]) -> list[Task]:
        """Undo what the last run noted on its tasks, as if they were made anew. Gives those that may move."""
        areas = self._moved | {owner.task.area for area in self._moved for owner in area.enclosing()}
        for area in areas:
            area.begin_run()
        held = [task for task in self.held if not task.gone]
        self.held, self._moved = {}, {task.area for task in held}
        return sorted([*held, *self.settle(settled)], key=lambda task: task.key)
