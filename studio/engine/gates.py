"""What can make a branch wait: the cycle guard, the debugger, interrupts, approvals and questions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import pairwise
from time import time
from uuid import uuid4

from studio.engine import routing
from studio.engine.copies import lean_pause, with_copies
from studio.engine.journal import Outcome, PauseStatus, Requests
from studio.engine.node_api import Answer, Question
from studio.engine.records import Carry, Move, Path, PauseRecord, StepDraft
from studio.engine.replay import pack_reduced
from studio.engine.stepper import Stepper
from studio.engine.tasks import Task
from studio.engine.values import State
from studio.engine.waits import Waits
from studio.engine.writes import Write, edit_of, keep_of, written
from studio.graph.expressions.templates import render
from studio.graph.fields import Json
from studio.graph.kinds import ApprovalNode

INTERRUPT_CHOICES = ("approve", "reject")


def address(path: Path, node: str) -> tuple[str, ...]:
    """A node's path without its map items: the subgraph nodes that lead to it, then its name."""
    parts = (*path, node, None)
    return tuple(
        part for part, after in pairwise(parts) if isinstance(part, str) and not isinstance(after, int)
    )


def approval_message(name: str, spec: ApprovalNode, state: State) -> str:
    return render(spec.message, state) if spec.message else f'Approve "{name}"?'


class Gates:
    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        settings = stepper.settings
        self.requests = settings.requests
        self._skip_debugger_once = settings.step
        self.refused_before = {p.id for p in self.requests.pauses if p.state != "open" and settings.ask_again}
        self._asked_within: dict[int, list[str]] = {}  # what nodes asked before this call
        standstill = settings.keeper.standstill
        self.waits = standstill.waits if standstill else Waits(self.requests.pauses)
        self.asked = self.waits.asked
        if standstill:
            self._wake(self.waits.begin_run(self.requests.pauses))
            return
        for key, slot in self.asked:
            if slot.startswith("ask "):
                self._asked_within.setdefault(key, []).append(slot)

    def receive(self, requests: Requests) -> None:
        """Take in new answers, and wake the branches that they are for."""
        self.requests = requests
        self.settle(requests.pauses)

    def settle(self, pauses: Sequence[PauseStatus]) -> None:
        self._wake(self.waits.settle(pauses))

    def _wake(self, tasks: list[Task]) -> None:
        for task in tasks:
            self._stepper.schedule.offer(task)

    def outcome(self) -> Outcome | None:
        """The run's outcome if a branch is paused or held here, for when nothing else can run."""
        if paused := self.waits.pause():
            return paused
        held = sorted((task for task in self.waits.held if not task.gone), key=lambda task: task.key)
        return self.waits.held[held[0]] if held else None

    def admit(self, task: Task) -> bool:
        """Whether the node may start now. If not, the task waits, or an edit has replaced it."""
        if task.admitted:
            return True
        area, compiled, stepper = task.area, task.compiled, self._stepper
        name, visits, carry = compiled.name, task.visits, task.carry
        count = area.visits.get(name, 0) + (visits.get(name, 0) if visits else 0)
        limit = stepper.settings.max_iterations or area.plan.graph.max_iterations
        if count >= limit and "failures" not in carry:
            reason = f'max_iterations: node "{name}" ran {count} times'
            detail = f'Node "{name}" ran {count} times. Resume to go on, or raise max_iterations.'
            self.hold(task, Outcome("stopped", reason, detail))
            return False
        if "passed" not in carry:
            requests = self.requests
            if (requests.hold or requests.breakpoints or self.asked) and not self._debugger_allows(task):
                return False
            interrupted = compiled.before or (
                area.plan is stepper.plan and name in stepper.settings.interrupt_before
            )
            asked = self.asked and (task.key, "before") in self.asked
            if (interrupted or asked) and not self.interrupt(task, "before"):
                return False
        if "failures" not in carry:
            if len(area.live) > 1 or area.jumps is not None:
                visits[name] = visits.get(name, 0) + 1
            else:  # the only branch: its counts go to the area, so that forks need not copy them
                while visits:
                    other, own = visits.popitem()
                    area.visits[other] = area.visits.get(other, 0) + own
                area.visits[name] = count + 1
        task.admitted = True
        return not (self._asked_within and self._still_asks(task))

    def _still_asks(self, task: Task) -> bool:
        """Keep an unanswered node waiting: unless the state was edited, it would only ask again."""
        pauses = [self.asked[task.key, slot] for slot in self._asked_within.pop(task.key, ())]
        if not pauses or task.compiled.executor is None or any(p.before_edit for p in pauses):
            return False
        return self._wait_for_answers(task, pauses)

    def _wait_for_answers(self, task: Task, pauses: list[PauseStatus]) -> bool:
        """Have the task wait, unless it has answers that take it further."""
        unanswered = [pause for pause in pauses if pause.state == "open"]
        own = self._slots_of_attempt(task)
        if len(unanswered) < len(pauses) and not any(
            p.holds_round and p.slot.startswith(own) for p in pauses
        ):
            return False
        self._wait(task, unanswered)
        return True

    def _slots_of_attempt(self, task: Task) -> str:
        """How the slots of the questions of the task's present attempt begin."""
        visit = self._stepper.progress.unfinished.get(task.key)
        return f"ask {visit.failures + 1 if visit else 1} "

    def _debugger_allows(self, task: Task) -> bool:
        free, self._skip_debugger_once = self._skip_debugger_once, False
        name, pause = task.compiled.name, self.asked.get((task.key, "step"))
        if pause is None:
            marked = address(task.area.scope.path, name) in self.requests.breakpoints
            begun = task.key in self._stepper.progress.unfinished or (task.key, "before") in self.asked
            if free or begun or not (marked or self.requests.hold):
                return True
            why = "breakpoint" if marked else "step"
            pause = self.ask(task, "step", "step", f'Paused before "{name}".', (), {"why": why})
        if pause.state == "open":
            self._wait(task, [pause])
        return pause.state != "open"

    def interrupt(self, task: Task, when: str) -> bool:
        name, pause = task.compiled.name, self.asked.get((task.key, when))
        rejected = pause is not None and pause.answer is not None and pause.answer.choice == "reject"
        if pause is None or (rejected and pause.id in self.refused_before):
            pause = self.ask(
                task, when, "interrupt", f'Paused {when} "{name}".', INTERRUPT_CHOICES, {"when": when}
            )
        if pause.answer is None:
            self._wait(task, [pause])
        elif pause.answer.choice == "reject":
            self._refuse(task, "rejected")
        elif pause.answer.updates:
            draft: StepDraft = {"next": (Move(name, task.stage),), "carry": {**task.carry, "passed": True}}
            self._stepper.step(task, "edit", draft, self._edits(task, pause.answer))
        else:
            return True
        return False

    def approve(self, task: Task, spec: ApprovalNode) -> None:
        stepper, compiled = self._stepper, task.compiled
        pause = self.asked.get((task.key, "approval"))
        if pause is None or (pause.id in self.refused_before and not self._has_way_on(task, spec, pause)):
            stepper.enter(task)
            state = stepper.shown(task)
            message = approval_message(compiled.name, spec, state)
            data = {
                "show": {name: state[name] for name in spec.show},
                "edit": {name: state[name] for name in spec.edit},
            }
            deadline = None if spec.timeout is None else time() + spec.timeout
            pause = self.ask(task, "approval", "approval", message, spec.choices, data, deadline)
        if pause.state == "open":
            self._wait(task, [pause])
        elif not self._has_way_on(task, spec, pause):
            self._refuse(task, "expired" if pause.answer is None else "rejected")
        elif pause.answer is None:
            message = f'Nobody answered "{compiled.name}" before its deadline.'
            carry: Carry = {"error": {"node": compiled.name, "type": "TimeoutError", "message": message}}
            moves = routing.along(compiled, task.area.scope, compiled.handlers(True))
            stepper.step(task, "node", {"next": moves, "carry": carry})
        else:
            self._follow(task, spec, pause.answer)

    def _has_way_on(self, task: Task, spec: ApprovalNode, pause: PauseStatus) -> bool:
        if pause.answer is None:
            return bool(task.compiled.handlers(True))
        choice = pause.answer.choice or spec.choices[0]
        return choice == spec.choices[0] or bool(routing.choice_edges(task.compiled, choice))

    def _follow(self, task: Task, spec: ApprovalNode, answer: Answer) -> None:
        choice, writes = answer.choice or spec.choices[0], self._edits(task, answer)
        if spec.into is not None:
            at = datetime.fromtimestamp(answer.at, UTC).isoformat(timespec="seconds")
            verdict = {spec.into: {"choice": choice, "comment": answer.comment, "by": answer.by, "at": at}}
            state = written(self._stepper.seen(task), writes)
            writes += task.area.plan.channels.writes(f'Node "{task.compiled.name}"', verdict, state)
        self._stepper.conclude(task, writes, {"choice": choice})

    def _edits(self, task: Task, answer: Answer) -> list[Write]:
        channels, seen = task.area.plan.channels, self._stepper.seen(task)
        updates = answer.updates
        if answer.copies:
            updates = with_copies(asdict(answer), self._stepper.progress.cursors[task.key].state)["updates"]
        return [
            edit_of(name, seen.get(name), value, keep_of(channels.declared[name]))
            if channels.collects(name)
            else (name, "replace", value, None)
            for name, _, value, _ in self._stepper.answered(task, updates)
        ]

    def question(self, task: Task, questions: Sequence[tuple[str, Question]]) -> None:
        """Pause for the questions that a node's code asked. The node runs again once it has an answer."""
        replaced = self._drop_outdated(task, dict(questions))
        pauses = [
            self.asked.get((task.key, slot))
            or self.ask(task, slot, q.kind, q.message, q.choices, dict(q.data), replaces=replaced)
            for slot, q in questions
        ]
        if not self._wait_for_answers(task, pauses):
            self._stepper.schedule.offer(task)

    def _drop_outdated(self, task: Task, questions: dict[str, Question]) -> list[str]:
        """Forget the questions that an edit has changed, and open ones that are asked no more."""
        outdated = [
            pause
            for slot, question in questions.items()
            if (pause := self.asked.get((task.key, slot))) and pause.is_outdated_by(question)
        ]
        if outdated or self._stepper.progress.unfinished[task.key].failures:
            kept = () if outdated else self._slots_of_attempt(task)
            own = [p for p in self.asked.values() if p.key == task.key and not p.slot.startswith(kept)]
            outdated += [pause for pause in own if pause.state == "open" and pause.slot not in questions]
        return [self.asked.pop((task.key, pause.slot)).id for pause in outdated]

    def ask(
        self,
        task: Task,
        slot: str,
        kind: str,
        message: str,
        choices: Sequence[str],
        data: dict[str, Json],
        deadline: float | None = None,
        replaces: Sequence[str] = (),
    ) -> PauseStatus:
        pause = PauseStatus(uuid4().hex[:12], task.key, slot, kind=kind, deadline=deadline, asked=time())
        asked = {
            "id": pause.id,
            "kind": kind,
            "message": message,
            "choices": list(choices),
            "data": data,
            "deadline": deadline,
        }
        record: PauseRecord = {
            "type": "pause",
            "node": task.compiled.name,
            "path": task.area.scope.path,
            "time": pause.asked,
            "key": task.key,
            "slot": slot,
            "revision": 1,
            "data": asked,
        }
        if visit := self._stepper.progress.unfinished.get(task.key):
            record["iteration"] = visit.iteration
        if replaces:
            record["replaces"] = list(replaces)
        if kind in ("interrupt", "approval") and (reduced := self._reduced(task)):
            record["reduced"] = pack_reduced(reduced, task.cursors)
        self.waits.add(pause)
        outbox, cursor = self._stepper.outbox, self._stepper.progress.cursors.get(task.key)
        outbox.add(record, stored=lean_pause(record, cursor.state) if cursor and outbox.durable else None)
        return pause

    def _reduced(self, task: Task) -> dict[str, Json] | None:
        """The results of custom reducers at a join, stored for readers that cannot run user code."""
        if task.state is not None or len(task.cursors) == 1:
            return task.reduced
        return self._stepper.progress.view(task.cursors, task.area.scope, task.area.plan.channels).reduced

    def _wait(self, task: Task, pauses: list[PauseStatus]) -> None:
        self.waits.wait(task, pauses)
        self._stepper.schedule.free_slots(task)

    def _refuse(self, task: Task, reason: str) -> None:
        what = "was rejected" if reason == "rejected" else "was not answered in time"
        self.hold(
            task, Outcome("stopped", reason, f'"{task.compiled.name}" {what}. Resume to be asked again.')
        )

    def hold(self, task: Task, outcome: Outcome) -> None:
        self.waits.hold(task, outcome)
        self._stepper.schedule.free_slots(task)
