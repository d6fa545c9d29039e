"""The options of one call to a runner."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from inspect import iscoroutinefunction
from typing import Any

from studio.engine.events import Event
from studio.engine.settings import Observers
from studio.engine.values import thaw
from studio.errors import InputError, did_you_mean
from studio.runtime.inputs import IfUnfinished, check_if_unfinished
from studio.sdk.verbose import print_event


@dataclass(frozen=True)
class CallOptions:
    thread_id: object = None
    max_iterations: int | None = None
    budget: float | None = None
    once: bool = False
    if_unfinished: IfUnfinished = "refuse"
    on_event: Callable[[Event], object] | None = None
    on_step: Callable[[str, dict[str, Any]], object] | None = None
    verbose: bool = False

    @classmethod
    def of(cls, config: object, keywords: Mapping[str, Any]) -> CallOptions:
        if config is not None and not isinstance(config, Mapping):
            raise InputError('`config` is a dict of options, such as {"thread_id": "t1"}.')
        given = {**(config or {}), **keywords}
        given = {**(given.pop("configurable", None) or {}), **given}  # as LangGraph spells it
        known = [field.name for field in fields(cls)]
        for name, value in given.items():
            if name not in known:
                hint = did_you_mean(str(name), known) or f" The options are {', '.join(known)}."
                raise InputError(f'There is no option "{name}".{hint}')
            if (
                name.startswith("on_")
                and value is not None
                and (not callable(value) or iscoroutinefunction(value))
            ):
                raise InputError(f"{name} must be an ordinary function, not an async one: it is not awaited.")
        call = cls(**given)
        check_if_unfinished(call.if_unfinished, call.once)
        return call

    def observers(self, streaming: bool) -> Observers:
        listeners = [listener for listener in (self.on_event, self.verbose and print_event) if listener]
        on_step = self.on_step
        return Observers(listeners, on_step and (lambda node, state: on_step(node, thaw(state))), streaming)
