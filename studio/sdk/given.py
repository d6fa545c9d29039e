"""Values that a program gives to a runner, which may be objects of its own classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel

from studio.engine import doubts
from studio.engine.channel_schemas import Misfit
from studio.engine.channels import Channels
from studio.engine.doubts import Doubt
from studio.engine.typed.codec import field_names, plain
from studio.errors import StateError
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import BadValue
from studio.runtime.run import Pause


def prepared(graph: Graph, given: Any, who: str, is_write: bool = True) -> tuple[Any, list[Doubt]]:
    """The values in a form that can be stored without the state's class, and what to warn of."""
    is_model = isinstance(given, BaseModel)
    is_object = is_model or (is_dataclass(given) and not isinstance(given, type))
    values = {name: getattr(given, name) for name in field_names(type(given))} if is_object else given
    if not isinstance(values, Mapping):
        return given, []
    if graph.typed is None:
        return given if is_model else values, doubts.flattened(who, values)
    channels, doubted = Channels(graph.state), list[Doubt]()
    try:
        values = channels.named(who, values)
        for name in filter(channels.codecs.__contains__, values):
            # What a reducer is given need not be of the channel's type.
            with suppress(StateError) if channels.collects(name) and is_write else nullcontext():
                channels.writes(who, {name: values[name]}, {}, "replace", doubted=doubted)
    except StateError as error:
        raise BadValue(str(error)) from None
    return {name: plain(value) for name, value in values.items()}, doubted


def prepared_answer(bundle: Bundle, pending: Sequence[Pause], pause: str | None, updates: Any) -> Any:
    """An answer's updates, checked against the types of the graph that its pause is in."""
    asked = next((each for each in pending if pause in (None, each.id)), None)
    if asked is None or asked.kind == "tool":  # whose updates are arguments, not channels
        return plain(updates)
    graph = bundle.graph_at(asked.path)
    updates = prepared(graph, updates, "The answer", is_write=False)[0]
    channels = Channels(graph.state)
    for name in filter(channels.schemas.__contains__, updates if isinstance(updates, Mapping) else ()):
        try:
            channels.writes("The answer", {name: updates[name]}, {}, "replace")
        except Misfit as error:
            raise BadValue(str(error)) from None
        except StateError:
            continue  # it may hold a path, which has yet to be stored
    return updates
