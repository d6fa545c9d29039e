"""One attempt at one node, as the node's executor sees it.

The engine offers a node one durable primitive, the recorded call. If a crash or a pause interrupts the
node, it runs again and the calls that it had finished are replayed. A retry after its own error calls
afresh. Every method here may be used from any thread and any event loop.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NoReturn, Protocol

from studio.engine.files import Files
from studio.graph.fields import Json

EXTERNAL = "(external)"  # the ledger's agent for calls that a node made with another library
REUSED = "reused"  # the ledger's outcome for a reply that came from recordings
REPLIED = ("ok", REUSED)


class Suspended(BaseException):
    """The node cannot go on for now, and will run again later. `except Exception` must not swallow it."""


@dataclass(frozen=True)
class Charge:
    """One request to a model, for the ledger. A `cost` of `None` is unknown, never zero."""

    agent: str
    provider: str
    model: str
    input_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: Decimal | None = None
    outcome: str = "ok"  # or why the request gave no usable reply


@dataclass(frozen=True)
class Question:
    """What a node asks of a person."""

    kind: Literal["question", "tool"]
    message: str
    choices: tuple[str, ...] = ()
    data: Mapping[str, Json] = field(default_factory=dict)
    name: str = ""  # Questions of one name are told apart by their order.


@dataclass(frozen=True)
class Answer:
    choice: str | None = None
    value: Json = None
    updates: Mapping[str, Json] = field(default_factory=dict)
    comment: str | None = None
    by: str | None = None
    at: float = 0.0
    copies: Sequence[Json] = ()  # the long updates, as patches of its cursor's state


class RecordedCall(Protocol):
    key: str  # the same on every attempt of one visit, so it serves as an idempotency key
    done: bool  # it finished before: use `result` and do not call again
    result: Json

    def nesting(self) -> AbstractContextManager[None]:
        """Nest the calls and questions of a `with` block in this call, so that a replay skips them too."""

    def finish(
        self, result: Json, *, request: Json = None, charge: Charge | None = None, recording: Json = None
    ) -> Json:
        """Commit the result, with its charge, and return it normalised.

        `request` is for the debugger, and `recording` is what makes a recording of the call.
        """

    async def afinish(
        self, result: Json, *, request: Json = None, charge: Charge | None = None, recording: Json = None
    ) -> Json:
        """`finish`, without blocking the event loop."""


class NodeAttempt(Protocol):
    """One attempt at a node. A visit, which is one run of the node, makes another for each retry."""

    node: str
    number: int  # from 1, within its visit
    state: Mapping[str, Json]  # as the node was given it

    @property
    def thread_id(self) -> str: ...

    @property
    def error(self) -> Mapping[str, Json] | None:
        """The `node`, `type` and `message` of the error that this node handles, if any."""

    @property
    def last_failure(self) -> Mapping[str, Json] | None:
        """How the attempt before failed, if this one is its retry."""

    @property
    def idempotency_key(self) -> str: ...

    @property
    def budgeted(self) -> bool: ...

    @property
    def path(self) -> tuple[str | int, ...]:
        """The subgraph calls and map items that the node is in."""

    @property
    def is_stored(self) -> bool: ...

    @property
    def may_recover(self) -> bool:
        """Whether a retry or a handler follows if this attempt fails."""

    @property
    def recorder(self) -> object:
        """Where the thread's calls are looked up and kept, if anywhere."""

    def abort(self, error: Exception) -> NoReturn:
        """Fail the run, past the node's own code, its retries and every handler."""

    @property
    def files(self) -> Files:
        """Its methods block. What is saved is kept with the thread."""

    def emit(
        self, type: Literal["token", "custom", "warning", "node_retry", "waiting"], data: Json
    ) -> None: ...

    def call(self, kind: Literal["model", "tool", "once", "http"], name: str) -> RecordedCall:
        """Begin the next recorded call of this name. Calls of one name are told apart by their order."""

    def ask(self, question: Question) -> Answer:
        """Return the stored answer to the question, or raise `Suspended` until there is one.

        Catch that to ask more at once. The node does not run again while a "tool" question is open.
        """

    def has_asked(self, name: str) -> bool:
        """Whether a question of this name was put to a person before a pause interrupted this attempt."""

    def charge(self, charge: Charge) -> None:
        """Write a request that has no recorded result to the ledger."""

    async def acharge(self, charge: Charge) -> None:
        """`charge`, without blocking the event loop."""

    def check_budget(self) -> None:
        """Raise `Suspended` if the thread has spent its budget, or this attempt has been given up."""

    def calls_made(self, agent: str) -> int:
        """How many of this agent's replies the thread has had, across resumes."""
