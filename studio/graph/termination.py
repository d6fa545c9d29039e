"""Conditions that complete a run early. They are tested after each step."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from studio.errors import GraphError
from studio.graph.fields import Function, Name, Settings


class Termination(Settings):
    """One condition, or `any` or `all` of several. Combine them with `|` and `&`."""

    max_steps: int | None = Field(default=None, ge=1)
    text_match: Name | None = None
    channel: str | None = None
    """Where `text_match` looks; without it, in whatever the step wrote."""
    call: str | Function | None = None
    any: list[Termination] | None = Field(default=None, min_length=1)
    all: list[Termination] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _is_one_condition(self) -> Self:
        given = (self.max_steps, self.text_match, self.call, self.any, self.all)
        if sum(part is not None for part in given) != 1:
            raise ValueError("give exactly one of max_steps, text_match, call, any and all")
        return self

    def __or__(self, other: Termination) -> Termination:
        return Termination(any=[*(self.any or [self]), *(_condition(other).any or [other])])

    def __and__(self, other: Termination) -> Termination:
        return Termination(all=[*(self.all or [self]), *(_condition(other).all or [other])])


def _condition(given: object) -> Termination:
    if not isinstance(given, Termination):
        raise GraphError(f"{given!r:.80} is not a condition. For a function, write custom_condition(fn).")
    return given


def max_steps(n: int) -> Termination:
    """Complete the run once `n` work nodes have run in this turn."""
    return Termination(max_steps=n)


def text_match(text: str, channel: str | None = None) -> Termination:
    """Complete the run once the channel (its last item, if it is a list) contains `text`."""
    return Termination(text_match=text, channel=channel)


def custom_condition(fn: Callable[[Mapping[str, Any]], object]) -> Termination:
    """Complete the run once `fn(state)` is true."""
    return Termination(call=fn)
