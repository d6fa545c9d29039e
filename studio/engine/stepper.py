"""Making steps: recording a task's result, advancing the progress, and scheduling the next tasks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from time import time
from typing import Literal

from studio.engine import doubts, routing
from studio.engine.completion import check_given, completion
from studio.engine.copies import lean_opening
from studio.engine.endings import termination_reason
from studio.engine.failures import NodeTimeout, describe, for_handler, headline
from studio.engine.growth import check_growth
from studio.engine.inline_files import with_stored_files
from studio.engine.journal import Outcome
from studio.engine.lineage import MergeResult
from studio.engine.outbox import Outbox
from studio.engine.plan import Plan
from studio.engine.porting import refuse_objects
from studio.engine.progress import Cursor, Frame, Progress, UnfinishedVisit
from studio.engine.records import ENDED, FAILED, ROUTE, Carry, Move, Path, StartRecord, StepDraft, StepRecord
from studio.engine.replay import pack_reduced
from studio.engine.schedule import Schedule
from studio.engine.settings import Settings
from studio.engine.tasks import Area, Body, Task
from studio.engine.values import FrozenList, State, freeze
from studio.engine.writes import Write, packed, written
from studio.errors import StateError
from studio.graph.fields import FINISH, START, Json

StepKind = Literal["node", "pass", "edit"]


class Stepper:
    def __init__(self, plan: Plan, progress: Progress, outbox: Outbox, settings: Settings) -> None:
        self.plan, self.progress, self.outbox, self.settings = plan, progress, outbox, settings
        standstill = settings.keeper.standstill
        self.halt: Outcome | None = None  # once set, nothing new starts
        self._misfit: Task | None = None  # it is not routed yet, since its route could complete the thread
        if (plan.channels.codecs or plan.channels.factories) and not standstill:
            self._complete_input()
        self.schedule = (
            standstill.schedule.on(plan) if standstill else Schedule(plan, progress, settings.requests.pauses)
        )
        self._topics: set[str] = set()  # that have been warned of
        self.completing: set[Body] = set()  # subgraphs whose own termination condition has held
        self.due: list[Body] = []  # those of them in which nothing may be running any more
        self._warned: set[tuple[str, int]] = set()
        self.has_termination = bool(standstill and standstill.has_termination)
        checked: set[tuple[str, int]] = set()
        for area in () if standstill else self.schedule.areas.values():
            self.has_termination |= bool(area.plan.graph.termination)
            if area.plan.channels.schemas and self.halt is None:
                try:
                    check_given(area.plan.channels, area.scope, checked)
                except StateError as error:
                    self._stop_for_misfit(START, error)
            if area.scope.call.finished and area.scope.frame is area.scope.call.frame:
                self._complete(area, area.scope.call.finished)

    def _complete_input(self) -> None:
        try:
            values = completion(self.plan.channels, self.progress)
        except StateError as error:
            self._stop_for_misfit(START, error)
            return
        if values:
            record: StepRecord = {"type": "edit", "time": time(), "defaults": values}
            self.progress.edit(record, ())
            self.outbox.add(record)

    def _stop_for_misfit(self, node: str, misfit: StateError) -> None:
        """A server, which lacks the state's class, has stored a person's value that does not fit it."""
        error = StateError(f"{misfit} Edit the state, then resume.")
        described = describe(node, error, self.settings.redact)
        self.stop(Outcome("failed", described["message"], None, described, error))

    def stop(self, outcome: Outcome) -> None:
        """Cut the run short. Completion outranks a failure, and a failure a stop, in any order."""
        ranks = ("ready", "stopped", "failed", "completed")
        if self.halt is None or ranks.index(outcome.status) > ranks.index(self.halt.status):
            self.halt = outcome

    def seen(self, task: Task) -> State:
        """The state before the task, merged if several branches led to it."""
        if task.state is not None:
            return task.state
        scope = task.area.scope
        if task.body is not None:
            task.cursors = task.body.frame.cursors()
        cursor = task.cursors[0]
        if len(task.cursors) == 1 and not scope.call.edits and cursor.link[0].private is scope.private:
            task.state = cursor.state
            return cursor.state
        merged = self.progress.view(task.cursors, scope, task.area.plan.channels)
        task.state, task.reduced = merged.state, merged.reduced
        task.cursors = [task.cursors[place] for place in merged.order]
        if task.body is None and len(task.cursors) > 1:
            task.carry = next((t.carry for t in task.cursors if "error" in t.carry), Carry())
        self.warn_of_clashes(merged, task.compiled.name, scope.path)
        return merged.state

    def shown(self, task: Task) -> State:
        """The state as the node reads it: a handler also sees the `error`."""
        state = task.state or self.seen(task)
        return state.changed({"error": freeze(task.carry["error"])}) if "error" in task.carry else state

    def warn_of_clashes(self, merged: MergeResult, node: str | None, path: Path) -> None:
        for channel, loser, winner in merged.clashes:
            if (channel, winner.number) not in self._warned:
                self._warned.add((channel, winner.number))
                edited = [name for name, operation, _, _ in winner.writes if operation == "edit"]
                by_answer = channel in edited
                advice = (
                    "What nodes wrote is kept." if by_answer else "Give the channel a reducer to keep both."
                )
                message = (
                    f'Parallel {"answers" if by_answer else "branches"} replaced channel "{channel}": '
                    f'"{winner.node}" wins over "{loser.node}". {advice}'
                )
                self.outbox.warn(
                    node, path, {"message": message, "channel": channel, "nodes": [loser.node, winner.node]}
                )

    def warn(self, doubted: Iterable[doubts.Doubt], node: str | None, path: Path) -> None:
        for topic, channel, message in doubted:
            if topic not in self._topics:
                self._topics.add(topic)
                self.outbox.warn(node, path, {"message": message, "channel": channel})

    def enter(self, task: Task) -> None:
        if (record := self.start(task)) is not None:
            self.outbox.add(record)

    def start(self, task: Task) -> StartRecord | None:
        """Number the visit, if it is new, and return the record of its start if anyone reads records."""
        progress = self.progress
        if (visit := progress.unfinished.get(task.key)) is None:
            visit = progress.unfinished[task.key] = UnfinishedVisit()
        if not visit.iteration:
            visit.iteration = progress.iterations = progress.iterations + 1
        if not self.outbox.is_read:
            return None
        visit.started = time()
        record: StartRecord = {
            "type": "start",
            "key": task.key,
            "node": task.compiled.name,
            "iteration": visit.iteration,
            "time": visit.started,
        }
        if task.area.scope.path:
            record["path"] = task.area.scope.path
        return record

    def writes(self, task: Task, update: object) -> list[Write]:
        who = f'Node "{task.compiled.name}"'
        if type(update) is not dict and not isinstance(update, Mapping):
            if update is None:
                return []
            update = _fields_of(update, who)
        if "error" in task.carry and update.get("error") == task.carry["error"]:
            seen = self.seen(task)
            if seen and "error" not in seen and seen.keys() <= update.keys():  # it passed its state on
                update = {name: value for name, value in update.items() if name != "error"}
        scope, channels = task.area.scope, task.area.plan.channels
        state = task.state or self.seen(task)
        if conversations := task.area.plan.conversations:
            update = with_stored_files(update, conversations, self.outbox.files)
        doubted: list[doubts.Doubt] = []
        writes = channels.writes(who, update, state, "reduce", scope.private, doubted)
        if channels.may_double:
            for write in writes:
                is_suspect = type(write[2]) is FrozenList or write[2] is state.get(write[0])
                if is_suspect and doubts.repeats(write, update, state):
                    doubted.append(doubts.doubled(who, write[0]))
        if doubted:
            self.warn(doubted, task.compiled.name, scope.path)
        if scope.call.bounds:
            check_growth(self.progress, scope, channels, who, writes)
        return writes

    def within_bounds(self, task: Task, writes: list[Write]) -> list[Write]:
        """Check writes that did not come through `writes`."""
        area, who = task.area, f'Node "{task.compiled.name}"'
        if area.scope.call.bounds:
            check_growth(self.progress, area.scope, area.plan.channels, who, writes)
        return writes

    def answered(self, task: Task, updates: Mapping[str, Json]) -> list[Write]:
        """An answer's edits. One that does not fit its class is kept, since an answer is given only once."""
        channels, variables = task.area.plan.channels, task.area.scope.private
        try:
            return channels.writes("The answer", updates, {}, "replace", variables)
        except StateError as error:
            if not (channels.codecs or channels.schemas) or not updates.keys() <= {
                *channels.declared,
                *variables,
            }:
                raise
            self._stop_for_misfit(task.compiled.name, error)
            self._misfit = task
            return [(name, "replace", freeze(value), None) for name, value in updates.items()]

    def conclude(
        self,
        task: Task,
        writes: Sequence[Write],
        carry: Carry,
        kind: StepKind = "node",
        more: StepDraft | None = None,
    ) -> None:
        """Record a node's result and route from it. With an interrupt after the node, routing waits."""
        draft: StepDraft = more or {}
        compiled = task.compiled
        if compiled.after or (compiled.name in self.settings.interrupt_after and compiled.plan is self.plan):
            draft["next"] = (Move(task.compiled.name, ROUTE),)
            if "error" in task.carry:
                carry = {**carry, "error": task.carry["error"]}
            if carry:
                draft["carry"] = carry
        elif task is self._misfit:
            draft["next"], draft["carry"] = (Move(compiled.name, ROUTE),), {**carry, "passed": True}
        else:
            draft["next"] = self.moves(task, writes, carry)
        self.step(task, kind, draft, writes)

    def moves(self, task: Task, writes: Sequence[Write], carry: Carry) -> Sequence[Move]:
        compiled, scope = task.compiled, task.area.scope
        if "goto" in carry:
            return routing.jumps(compiled, scope, carry["goto"])
        if "choice" in carry:
            return routing.along(compiled, scope, routing.choice_edges(compiled, carry["choice"]))
        router = compiled.expressions.get("router")
        if router is None:
            if compiled.executor or compiled.child or compiled.returns:
                return routing.onward(compiled, scope)
            if compiled.spec.kind == "finish":
                return (Move(FINISH, ENDED),)
            return routing.onward(compiled, scope, routing.control_routes(compiled, self.shown(task)))
        after = written(self.shown(task), writes)
        if "error" not in task.carry:  # which is no part of the state that the step leaves
            task.after = writes, after
        return routing.picked(compiled, scope, router(after))

    def step(self, task: Task, kind: StepKind, draft: StepDraft, writes: Sequence[Write] = ()) -> Body | None:
        made, frame = self.record(task, kind, draft, writes)
        return self.schedule.settle(task, made, frame)

    def record(
        self, task: Task, kind: StepKind, draft: StepDraft, writes: Sequence[Write] = ()
    ) -> tuple[list[Cursor], Frame | None]:
        outbox, seen, record = self.outbox, task.state or self.seen(task), None
        draft["node"] = task.compiled.name
        if outbox.is_read or task.body is not None or "opens" in draft:
            draft = record = self._stamped(task, kind, draft)
        state = task.after[1] if task.after and task.after[0] is writes else written(seen, writes)
        made, frame = self.progress.advance(draft, task.area.scope, task.cursors, writes, state)
        for move in draft["next"]:
            if move.to == FINISH:
                draft["finish"] = (getattr(task.compiled.spec, "reason", None) or "finished", None)
                self._complete(self.schedule.root, draft["finish"][0])
        if task.compiled.child is not None and task.compiled.child.graph.termination:
            self.has_termination = True
        if self.has_termination and kind == "node" and "finish" not in draft:
            self._test_termination(task, draft, state, writes)
        if record is None or not outbox.is_read:
            return made, frame
        stored = None
        if writes:
            record["writes"] = writes
            if outbox.durable:  # events need the writes as they are, and the store needs them packed
                stored = record.copy() if outbox.is_watched else record
                stored["writes"] = packed(writes, seen)
        elif frame is not None and frame.kind != "loop" and outbox.durable:
            stored = lean_opening(record, seen)
        is_streamed = outbox.is_watched and kind == "node" and "error" not in record
        outbox.add(record, (record["node"], state, record["iteration"]) if is_streamed else None, stored)
        return made, frame

    def _stamped(self, task: Task, kind: StepKind, draft: StepDraft) -> StepRecord:
        record: StepRecord = {**draft, "type": kind, "time": time()}
        if task.reduced:
            record["reduced"] = pack_reduced(task.reduced, task.cursors)
        if task.body is None:
            record["took"] = [cursor.id for cursor in task.cursors]
        else:
            record["closes"] = task.key
        if task.area.scope.path:
            record["path"] = task.area.scope.path
        if kind != "pass":
            record["step"] = self.progress.steps
        if kind == "node" or "opens" in record:
            record["iteration"], record["started"] = self._visit(task)
        elif iteration := self._visit(task)[0]:
            record["iteration"] = iteration
        return record

    def _visit(self, task: Task) -> tuple[int, float]:
        if task.body is not None:
            return task.body.frame.record["iteration"], task.body.frame.record["started"]
        visit = self.progress.unfinished.get(task.key)
        return (visit.iteration, visit.started) if visit else (0, 0.0)

    def _test_termination(self, task: Task, draft: StepDraft, state: State, writes: Sequence[Write]) -> None:
        """Test the termination condition of the step's graph, and of each graph that called it."""
        area, call = task.area, task.area.scope.call
        while True:
            condition = area.plan.graph.termination
            try:
                reason = (
                    condition
                    and not call.finished
                    and termination_reason(condition, area.plan, state, writes, call.work)
                )
            except Exception as error:
                described = describe(task.compiled.name, error, self.settings.redact)
                detail = f"The termination condition failed: {described['type']}: {described['message']}"
                self.stop(Outcome("failed", detail, None, described, error))
                return
            if reason:
                draft["finish"] = (reason, call.frame.id if call.frame else None)
                self._complete(
                    self.schedule.areas[call.frame.lanes[0]] if call.frame else self.schedule.root, reason
                )
            if call.frame is None or call.frame.caller is None:
                return
            area, state, writes = self.schedule.areas[call.frame.scope], call.frame.caller.state, ()
            call = area.scope.call

    def _complete(self, area: Area, reason: str) -> None:
        area.scope.call.finished = reason
        if area.owner is None:
            self.stop(Outcome("completed", reason))
        else:
            self.completing.add(area.owner)
            self.due.append(area.owner)

    def in_completed_subgraph(self, task: Task) -> bool:
        """Whether the task lies in a subgraph that is complete but for its running nodes."""
        return not self.completing.isdisjoint(task.area.enclosing())

    def failure(self, task: Task, error: dict[str, Json], **more: Json) -> None:
        """Record that an attempt failed. With a `wait`, there will be another."""
        if not self._visit(task)[0]:
            self.enter(task)
        record = task.failure(self._visit(task)[0], {**error, **more})
        self.progress.unfinished.setdefault(task.key, UnfinishedVisit()).fail(record)
        self.outbox.add(record)

    def described(self, task: Task, cause: BaseException | dict[str, Json]) -> dict[str, Json]:
        return cause if isinstance(cause, dict) else describe(task.compiled.name, cause, self.settings.redact)

    def is_caught(self, task: Task, timed_out: bool = False) -> bool:
        return bool(task.compiled.handlers(timed_out)) or any(
            owner.task.compiled.handlers(False) or retries_left(owner) for owner in task.area.enclosing()
        )

    def fail(
        self, task: Task, cause: BaseException | dict[str, Json], may_be_caught: bool = True, **more: Json
    ) -> None:
        """Fail the node for good, and go to a handler or stop the run. The error may come from its body."""
        compiled, scope = task.compiled, task.area.scope
        exception = None if isinstance(cause, dict) else cause
        error = self.described(task, cause)
        timed_out = isinstance(exception, NodeTimeout)
        caught = may_be_caught and task.state is not None and self.is_caught(task, timed_out)
        self.failure(task, error, handled=caught, **more)
        if not caught:
            self.stop(Outcome("failed", headline(error, exception), None, {**error, **more}, exception))
            return
        brief = {key: error[key] for key in ("node", "type", "message")}
        edges = compiled.handlers(timed_out)
        moves = routing.along(compiled, scope, edges) if edges else (Move(compiled.name, FAILED),)
        draft: StepDraft = {
            "next": moves,
            "error": brief,
            "carry": {"error": for_handler(error, compiled.spec)},
        }
        if compiled.executor or compiled.child:
            draft["work"] = True
        self.step(task, "node", draft)


def retries_left(body: Body) -> bool:
    retry = body.task.compiled.retry
    return retry is not None and body.frame.record["opens"].get("failures", 0) + 1 < retry.attempts


def _fields_of(update: object, who: str) -> Mapping[str, object]:
    if given := getattr(update, "model_fields_set", None):
        return {name: getattr(update, name) for name in given}
    refuse_objects(update)
    if is_dataclass(update) and not isinstance(update, type):
        return {field.name: getattr(update, field.name) for field in fields(update)}
    raise StateError(
        f"{who} returned a value of type {type(update).__name__}. "
        'Return a dict of updates such as {"channel": value}, a Command, or None.'
    )
