"""One attempt at a work node: the engine's implementation of `NodeAttempt`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import count
from time import time
from typing import Literal, NoReturn, TypeVar

from studio.engine.files import Files
from studio.engine.journal import Journal, PauseStatus
from studio.engine.node_api import REPLIED, Answer, Charge, Question, Suspended
from studio.engine.progress import UnfinishedVisit
from studio.engine.records import CallRecord, EventRecord, Path
from studio.engine.settings import Settings
from studio.engine.store_calls import store_call
from studio.engine.tasks import Task
from studio.engine.values import Unstorable, freeze, thaw
from studio.errors import Conflict, StateError, StoreError, StudioError
from studio.graph.fields import Json

T = TypeVar("T")

current_attempt: ContextVar[Attempt | None] = ContextVar("studio_attempt", default=None)
_enclosing_call: ContextVar[Recording | None] = ContextVar("studio_call", default=None)


@dataclass(frozen=True)
class RunContext:
    """What all the attempts of a run share."""

    settings: Settings
    journal: Journal
    asked: Mapping[tuple[int, str], PauseStatus]
    announce: Callable[[Attempt, EventRecord], None]
    is_caught: Callable[[Task], bool]


class Attempt:
    # Most attempts use none of these, so they cost nothing until they are set.
    given_up = False
    inline = threaded = False
    over_budget: str | None = None  # why it may spend no more
    broken: Exception | None = None  # the store's error, if it failed meanwhile
    aborted: Exception | None = None
    questions: tuple[tuple[str, Question], ...] = ()
    printed: str = ""
    cancel: Callable[[], None] | None = None

    def __init__(
        self, task: Task, state: Mapping[str, Json], visit: UnfinishedVisit, context: RunContext
    ) -> None:
        self.task, self.state, self._visit, self._context = task, state, visit, context
        self.node = task.compiled.name
        self.number = visit.failures + 1
        self._numbers: dict[tuple[str, str], count[int]] = {}

    @property
    def thread_id(self) -> str:
        return self._context.settings.thread_id

    @property
    def iteration(self) -> int:
        return self._visit.iteration

    @property
    def error(self) -> Mapping[str, Json] | None:
        return freeze(self.task.carry["error"]) if "error" in self.task.carry else None

    @property
    def last_failure(self) -> Mapping[str, Json] | None:
        return self._visit.retry["data"] if self._visit.retry else None

    @property
    def budgeted(self) -> bool:
        return self._context.settings.budget is not None or self._context.journal.batch_budget is not None

    @property
    def path(self) -> Path:
        return self.task.area.scope.path

    @property
    def is_stored(self) -> bool:
        return self._context.journal.durable

    @property
    def may_recover(self) -> bool:
        retry = self.task.compiled.retry
        is_retried = retry is not None and self._visit.retries + 1 < retry.attempts
        return is_retried or self._context.is_caught(self.task)

    @property
    def recorder(self) -> object:
        return self._context.settings.recorder

    def abort(self, error: Exception) -> NoReturn:
        self.aborted = self.aborted or error
        raise Suspended

    @property
    def files(self) -> Files:
        return self._context.journal.files

    @property
    def idempotency_key(self) -> str:
        return _digest(self._context.settings.salt, self.task.key)

    def event(self, name: str, data: Json) -> EventRecord:
        return {
            "type": "event",
            "node": self.node,
            "path": self.task.area.scope.path,
            "time": time(),
            "iteration": self.iteration,
            "event": name,
            "data": data,
        }

    def _number(self, kind: str, name: str) -> int:
        return next(self._numbers.setdefault((kind, name), count()))

    def _scoped_name(self, name: str) -> str:
        """Give a nested call a name of its own: a replay skips it, which would shift the others' numbers."""
        outer = _enclosing_call.get()
        return f"{name} #{outer.key[:8]}" if outer is not None and outer._attempt is self else name

    def storable(self, value: object, what: str) -> Json:
        try:
            return freeze(value)
        except Unstorable as error:
            raise StateError(f'Node "{self.node}" gave {error.args[0]} as {what}. {error.args[1]}') from None

    def emit(self, type: Literal["token", "custom", "warning", "node_retry", "waiting"], data: Json) -> None:
        if not self.given_up:
            record = self.event(type, self.storable(data, "an event's data"))
            self._context.journal.note(record)
            self._context.announce(self, record)

    def call(self, kind: Literal["model", "tool", "once", "http"], name: str) -> Recording:
        name = self._scoped_name(name)
        identity = (kind, name, self._number(kind, name))
        if self.given_up:
            raise Suspended
        calls, key = self._visit.calls, _digest(self.idempotency_key, *identity)
        return Recording(self, identity, key, identity in calls, thaw(calls.get(identity)))

    def keep(
        self,
        identity: tuple[str, str, int],
        result: Json,
        request: Json,
        charge: Charge | None,
        recording: Json,
    ) -> None:
        # Once the attempt is given up, the engine stores how it ended, and no call may follow that.
        with self._context.journal.lock:
            calls = self._visit.calls  # read first: a failure meanwhile gives the visit new ones
            record = None if self.given_up else self._call_record(identity, result, request)
            if record is not None and recording is not None:
                record["recording"] = recording
            self.store(charge, record)
            if record is not None:  # even if it was given up since, or the progress would lack a stored call
                calls[identity] = result

    def _call_record(self, identity: tuple[str, str, int], result: Json, request: Json) -> CallRecord:
        record: CallRecord = {
            "type": "call",
            "node": self.node,
            "path": self.task.area.scope.path,
            "time": time(),
            "iteration": self.iteration,
            "key": self.task.key,
            "name": identity,
            "result": result,
        }
        if request is not None:
            record["request"] = self.storable(request, "a call's request")
        return record

    def charge(self, charge: Charge) -> None:
        self.count(charge)
        self.store(charge, None)

    async def acharge(self, charge: Charge) -> None:
        self.count(charge)
        await self.off_loop(partial(self.store, charge, None))

    def count(self, charge: Charge | None) -> None:
        """The budget knows of a charge at once, however long it takes to store."""
        if charge is not None:
            self._context.journal.count(charge.agent, charge.outcome in REPLIED, charge.cost)

    async def off_loop(self, store: Callable[[], T]) -> T:
        return await store_call(store) if self._context.journal.durable else store()

    def store(self, charge: Charge | None, record: CallRecord | None) -> None:
        try:
            if charge is not None:
                self._context.journal.charge(charge, self.node, self.task.key, record)
            elif record is not None:
                self._context.journal.commit([record])
        except (StoreError, Conflict) as error:  # not the node's fault, so not for its retries or handlers
            self.broken = error
            raise Suspended from error

    def ask(self, question: Question) -> Answer:
        if not self._context.journal.durable:
            raise StudioError(
                f'Node "{self.node}" asks a person, which needs a store to wait in. '
                "Compile the graph with checkpointer=Store()."
            )
        name = self._scoped_name(question.name)
        slot = self._slot(name, self._number("ask", name))
        pause = self._context.asked.get((self.task.key, slot))
        self.storable(question.data, "a question's data")
        if pause is not None and pause.answer is not None and not pause.is_outdated_by(question):
            return pause.answer
        self.questions += ((slot, question),)
        raise Suspended

    def has_asked(self, name: str) -> bool:
        return (self.task.key, self._slot(self._scoped_name(name), 0)) in self._context.asked

    def _slot(self, name: str, number: int) -> str:
        return f"ask {self.number} {number} {_digest(name)}"

    def check_budget(self) -> None:
        self.over_budget = self.over_budget or self._context.journal.over_budget(
            self._context.settings.budget
        )
        if self.over_budget or self.given_up:
            raise Suspended

    def calls_made(self, agent: str) -> int:
        return self._context.journal.replies[agent]

    def give_up(self) -> None:
        self.given_up = True
        if self.cancel is not None:
            self.cancel()


@dataclass
class Recording:
    _attempt: Attempt
    _identity: tuple[str, str, int]
    key: str
    done: bool
    result: Json

    @contextmanager
    def nesting(self) -> Iterator[None]:
        previous = _enclosing_call.set(self)
        try:
            yield
        finally:
            _enclosing_call.reset(previous)

    def finish(
        self, result: Json, *, request: Json = None, charge: Charge | None = None, recording: Json = None
    ) -> Json:
        self._attempt.count(charge)
        return self._keep(result, request, charge, recording)

    async def afinish(
        self, result: Json, *, request: Json = None, charge: Charge | None = None, recording: Json = None
    ) -> Json:
        self._attempt.count(charge)
        return await self._attempt.off_loop(partial(self._keep, result, request, charge, recording))

    def _keep(self, result: Json, request: Json, charge: Charge | None, recording: Json) -> Json:
        try:
            stored = self._attempt.storable(result, f'the result of "{self._identity[1]}"')
        except StateError:
            self._attempt.store(charge, None)
            raise
        self._attempt.keep(self._identity, stored, request, charge, recording)
        self.done, self.result = True, thaw(stored)
        return self.result


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
