"""`ctx`: what a function or a tool gets as its second argument."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from inspect import isawaitable
from pathlib import Path
from typing import Any

from studio.agents.exchange import as_text
from studio.agents.external import external_charge
from studio.agents.registry import AgentRegistry, Agents
from studio.engine.files import Files
from studio.engine.node_api import NodeAttempt, Question, RecordedCall
from studio.engine.typed.state import for_python
from studio.engine.values import Unstorable, freeze
from studio.errors import InputError
from studio.graph.fields import as_name
from studio.secrets import redact, redact_json


class Context:
    """A node's view of its run."""

    def __init__(self, visit: NodeAttempt, roster: AgentRegistry, key: str | None = None) -> None:
        self._attempt, self._registry, self._key = visit, roster, key

    @property
    def thread_id(self) -> str:
        return self._attempt.thread_id

    @property
    def node(self) -> str:
        return self._attempt.node

    @property
    def state(self) -> Mapping[str, Any]:
        """The state as the node was given it. A tool reads here what the model must not choose."""
        return for_python(self._attempt.state)

    @property
    def folder(self) -> Path:
        """The folder of the graph's file."""
        return self._registry.folder

    @property
    def attempt(self) -> int:
        """The number of this attempt, from 1. It counts on when a failed run is resumed."""
        return self._attempt.number

    @property
    def error(self) -> Mapping[str, Any] | None:
        """The `node`, `type` and `message` of the error or timeout that this node handles, if any."""
        return self._attempt.error

    @property
    def idempotency_key(self) -> str:
        """A key that is the same on every attempt of one visit. Each tool call has its own."""
        return self._key or self._attempt.idempotency_key

    @property
    def agents(self) -> Agents:
        return Agents(self._registry, self._attempt)

    @property
    def files(self) -> Files:
        """`read(value)` gives a file's bytes, and `save(data, name)` makes a file for the state."""
        return self._attempt.files

    def emit(self, data: Any) -> None:
        """Send a `custom` event."""
        with suppress(Unstorable):  # the engine refuses it, and says why
            data = redact_json(freeze(data))
        self._attempt.emit("custom", data)

    def record_usage(
        self,
        model: str,
        input_tokens: int,
        output_tokens: int,
        cached_tokens: int = 0,
        cost: float | Decimal | str | None = None,
    ) -> None:
        """Add a model call that another library made to the ledger. `cost` is in US dollars."""
        charge = external_charge(model, input_tokens, output_tokens, cached_tokens, cost)
        self._attempt.charge(charge)
        if charge.cost is None and self._attempt.budgeted:
            message = f'"{model}" has no known price, so the budget misses this call. Give its `cost`.'
            self._attempt.emit("warning", {"message": message})

    def once(self, name: str, fn: Callable[[], Any]) -> Any:
        """Call `fn` and record its result, so no crash or pause repeats it. Await an async one."""
        call = self._attempt.call("once", name)
        if call.done:
            return _resolved(call.result["value"]) if call.result["awaited"] else call.result["value"]
        with call.nesting():
            result = fn()
        if isawaitable(result):
            return _recorded(call, result)
        return call.finish({"value": result, "awaited": False})["value"]

    def ask(self, message: str, choices: Sequence[str] | None = None) -> Any:
        """Pause for a person. The node then runs again from its start, and this gives their answer."""
        if isinstance(choices, str):
            raise InputError("ctx.ask takes its choices as a list of texts.")
        shown = {redact(name): name for name in (str(as_name(choice)) for choice in choices or ())}
        answer = self._attempt.ask(Question("question", redact(_as_message(message)), tuple(shown)))
        return shown.get(answer.choice or "", answer.choice) if shown else answer.value


def _as_message(message: object) -> str:
    try:
        return as_text(freeze(message))
    except Unstorable:
        return str(message)


async def _resolved(value: Any) -> Any:
    return value


async def _recorded(call: RecordedCall, result: Awaitable[Any]) -> Any:
    with call.nesting():
        value = await result
    return (await call.afinish({"value": value, "awaited": True}))["value"]
