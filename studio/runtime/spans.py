"""OpenTelemetry spans for a run and its nodes. `agents/spans.py` has those of models and tools."""

from __future__ import annotations

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import isawaitable
from time import time_ns
from typing import TYPE_CHECKING, Any

from opentelemetry import context, trace

from studio.engine.events import Event
from studio.engine.journal import Outcome
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import CompiledNode, Plan
from studio.engine.records import Path
from studio.engine.values import State
from studio.secrets import redact
from studio.telemetry import current, note_failure, present

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer


@dataclass
class _Work:
    span: Span
    ended: int | None = None  # when the node's code returned

    @contextmanager
    def going(self) -> Iterator[None]:
        self.ended = None
        try:
            with current(self.span):
                yield
        finally:
            self.ended = time_ns()

    async def awaited(self, result: Awaitable[Any]) -> Any:
        with self.going():
            return await result


class RunSpans:
    def __init__(self, tracer: Tracer, plan: Plan, thread_id: str) -> None:
        self._tracer, self._plan, self._thread_id = tracer, plan, thread_id
        self._caller = context.get_current()
        self._run: Span = trace.INVALID_SPAN
        self._open: dict[NodeAttempt, _Work] = {}

    def begin(self) -> None:
        graph = self._plan.graph
        name = graph.name or (graph.file.name if graph.file else None)
        attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": name,
            "gen_ai.conversation.id": self._thread_id,
        }
        title = f"invoke_workflow {name}" if name else "invoke_workflow"
        self._run = self._tracer.start_span(title, self._caller, attributes=present(attributes))

    def end(self, outcome: Outcome) -> None:
        while self._open:
            _, work = self._open.popitem()
            work.span.set_attribute("studio.node.suspended", True)
            work.span.end(work.ended)
        if self._run.is_recording():
            self._run.set_attribute("studio.status", outcome.status)
            if outcome.status in ("failed", "crashed"):
                kind = (outcome.error or {}).get("type", outcome.status)
                note_failure(self._run, kind, redact(outcome.reason or outcome.detail or ""))
            self._run.end()

    def attempt(self, node: CompiledNode, state: State, attempt: NodeAttempt) -> Any:
        """Run a work node in a span. It stays open, since a timeout or the node's writes may yet fail it."""
        assert node.executor is not None
        self._open[attempt] = work = _Work(self._node(node, attempt.path, attempt=attempt.number))
        with work.going():
            result = node.executor.run(state, attempt)
        return work.awaited(result) if isawaitable(result) else result

    def settle(self, attempt: NodeAttempt, error: BaseException | None) -> None:
        if (work := self._open.pop(attempt, None)) is not None:
            if error is not None:
                note_failure(work.span, type(error).__name__, redact(str(error)))
            work.span.end(work.ended)

    def hear(self, event: Event) -> None:
        """A node that makes no attempt, such as a decision or a map, gets its span when it is over."""
        if event.type not in ("node_end", "node_error") or (node := self._compiled(event)) is None:
            return
        if node.executor is None or event.data.get("pinned"):
            span = self._node(node, event.path, start=_nanoseconds(event.time - event.data.get("seconds", 0)))
            if event.type == "node_error":
                note_failure(span, event.data["type"], event.data["message"])
            span.end(_nanoseconds(event.time))

    def _compiled(self, event: Event) -> CompiledNode | None:
        plan = self._plan
        for part in event.path:
            if isinstance(part, str) and (outer := plan.nodes.get(part)) and outer.child:
                plan = outer.child
        return plan.nodes.get(event.node or "")

    def _node(
        self, node: CompiledNode, path: Path, attempt: int | None = None, start: int | None = None
    ) -> Span:
        attributes = {
            "gen_ai.conversation.id": self._thread_id,
            "studio.node": node.name,
            "studio.node.kind": node.spec.kind,
            "studio.node.path": "/".join(map(str, path)) or None,
            "studio.node.attempt": attempt,
        }
        if agent := getattr(node.spec, "agent", None):
            attributes |= {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
        title = f"invoke_agent {agent}" if agent else f"node {node.name}"
        parent = trace.set_span_in_context(self._run, self._caller)
        return self._tracer.start_span(title, parent, attributes=present(attributes), start_time=start)


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
