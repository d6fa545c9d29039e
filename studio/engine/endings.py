"""Termination conditions, tested after each step."""

from __future__ import annotations

from collections.abc import Sequence

from studio.engine.parts import parts_in, text_of
from studio.engine.plan import Plan, evaluator
from studio.engine.values import State
from studio.engine.writes import Write
from studio.graph.fields import Call, Json
from studio.graph.termination import Termination


def termination_reason(
    condition: Termination, plan: Plan, state: State, writes: Sequence[Write], work: int
) -> str | None:
    """The reason to complete the run, if the condition holds."""
    if condition.max_steps is not None:
        return "max_steps" if work >= condition.max_steps else None
    if condition.text_match is not None:
        if condition.channel is None:
            values = [value for _, _, value, _ in writes]
        else:
            values = [state.get(condition.channel)]
        return "text_match" if any(condition.text_match in _text(value) for value in values) else None
    if condition.call is not None:
        call = Call(call=condition.call) if isinstance(condition.call, str) else condition.call
        return "custom_condition" if evaluator(call, plan.folder, plan.types)(state) else None
    reasons = []
    for part in condition.any or condition.all or ():
        reason = termination_reason(part, plan, state, writes, work)
        if (reason is None) == (condition.any is None):
            return reason
        reasons.append(reason or "")
    return None if condition.any else " and ".join(reasons)


def _text(value: Json) -> str:
    if isinstance(value, list):
        return _text(value[-1]) if value else ""
    if isinstance(value, dict):
        if parts_in(value.get("content")) is not None:
            return text_of(value["content"])
        return _text(value["content"]) if "content" in value else "\n".join(map(_text, value.values()))
    return "" if value is None else str(value)
