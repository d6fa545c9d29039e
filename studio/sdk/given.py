"""Values that a program gives to a runner, which may be objects of its own classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from studio.engine import doubts
from studio.engine.channel_schemas import Misfit
from studio.engine.channels import Channels
from studio.engine.doubts import Doubt
from studio.engine.typed.codec import field_names, plain
from studio.errors import StateError
from studio.graph.channels import Channel
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.given_files import described, with_paths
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
        return _dumped(graph, given) if is_model else values, doubts.flattened(who, values)
    channels, doubted = Channels(graph.state), list[Doubt]()
    try:
        values = with_typed_paths(graph, channels.named(who, values))
        for name in filter(channels.codecs.__contains__, values):
            # What a reducer is given need not be of the channel's type.
            with suppress(StateError) if channels.collects(name) and is_write else nullcontext():
                channels.writes(who, {name: described(values[name])}, {}, "replace", doubted=doubted)
    except StateError as error:
        raise BadValue(str(error)) from None
    return {name: _plain(value) for name, value in values.items()}, doubted


def _plain(value: Any) -> Any:
    """`plain`, but for the paths, which are still to be saved."""
    if isinstance(value, Path):
        return value
    if with_paths(value, str) is value:
        return plain(value)
    if isinstance(value, Mapping):
        return {plain(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value]


def _dumped(graph: Graph, given: BaseModel) -> dict[str, Any]:
    """A model's paths are text, except for the channels that hold files."""
    return given.model_dump(mode="json") | {
        name: value for name, value in given if name in graph.state and _takes_files(graph.state[name])
    }


def _takes_files(channel: Channel) -> bool:
    return channel.type == "file" or channel.holds_files


def with_typed_paths(graph: Graph, values: Any) -> Any:
    """In a typed graph, a `Path` is a file only where the type has one. Any other becomes text."""
    if graph.typed is None or not isinstance(values, Mapping) or with_paths(values, str) is values:
        return values
    return {name: _typed_paths(graph.state.get(name), value) for name, value in values.items()}


def _typed_paths(channel: Channel | None, value: Any) -> Any:
    if channel is not None and _takes_files(channel):
        return value
    codec = getattr(channel, "codec", None)
    files = set(map(id, codec.unconstrained.wanted_as_objects(value))) if codec else ()
    return with_paths(value, lambda path: path if id(path) in files else str(path))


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
