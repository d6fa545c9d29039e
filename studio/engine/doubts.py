"""Writes that are allowed, but are probably not what their author meant."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from operator import is_
from typing import Any, NamedTuple

from pydantic import BaseModel

from studio.engine.values import FrozenList, State, a_value_like, depth_of
from studio.engine.writes import Write
from studio.graph.fields import Json


class Doubt(NamedTuple):
    topic: str  # a run warns once of each
    channel: str
    message: str


def _object_in(value: Any) -> object | None:
    """The first model or enum within a value, which may be too deep to store or contain itself."""
    pending, seen = [value], set()
    while pending:
        if isinstance(item := pending.pop(), BaseModel | Enum):
            return item
        if isinstance(item, list | tuple | Mapping) and not depth_of(item) and id(item) not in seen:
            seen.add(id(item))
            pending += reversed(list(item.values() if isinstance(item, Mapping) else item))
    return None


def flattened(who: str, update: Mapping[str, object]) -> list[Doubt]:
    """The first object of an untyped graph's update that will read as plain JSON, if there is one."""
    for name, value in update.items():
        if (found := _object_in(value)) is not None:
            message = (
                f'{who} wrote {a_value_like(found)} to channel "{name}", where it reads as plain JSON: '
                "isinstance is false, and it has no attributes. To read it as it was written, declare its "
                "type in the state's class, and use StateGraph(State, typed=True)."
            )
            return [Doubt("flattened", name, message)]
    return []


def changed(who: str, name: str, value: object) -> Doubt:
    return Doubt(
        f"changed {name}",
        name,
        f'{who} wrote {a_value_like(value)} to channel "{name}" that will not read back as it was written. '
        "With typed=True a value is made again from its JSON by the declared type alone, so declare "
        "exactly what it is, as in list[AnyMessage] or Cat | Dog.",
    )


def doubled(who: str, name: str) -> Doubt:
    return Doubt(
        f"doubled {name}",
        name,
        f'{who} wrote to channel "{name}" what it held already, and its reducer has added that again. '
        "Write only what is new: return no other channels from a node, and have a subgraph put what it "
        "adds in a channel that starts empty.",
    )


def untyped_items(node: str, variable: str, item: object) -> Doubt:
    return Doubt(
        f"items {node}",
        variable,
        f'Node "{node}" maps over {a_value_like(item)}, which "{variable}" gives as plain JSON. To have it '
        "typed, give `over` a channel's name or a function with a return type, "
        f'or declare "{variable}" in the state\'s class.',
    )


def repeats(write: Write, update: Mapping[str, object], state: Mapping[str, Json]) -> bool:
    """Whether a write holds all of its channel's own value, and the reducer has added that again."""
    name, operation, value, result = write
    if operation in ("replace", "merge") or not (old := state.get(name)):
        return False
    if operation == "custom" and not _is_sum(result, old, value):
        return False
    if type(old) is FrozenList:
        if type(value) is not FrozenList or len(value) < len(old):
            return False
        is_shared = isinstance(old[0], list | dict) and all(map(is_, old, value))
        return value is old or is_shared or (len(value) > len(old) and value[: len(old)] == old)
    # A count of 1 that is given another 1 looks no different from one that is passed on.
    return value is old and (isinstance(update, State) or (old != 1 and _is_whole(update, state)))


def _is_sum(result: Json, old: Json, value: Json) -> bool:
    if not (type(result) is type(old) is type(value)):
        return False
    if isinstance(old, list | str):
        return len(result) == len(old) + len(value)
    return type(old) in (int, float) and result == old + value


def _is_whole(update: Mapping[str, object], state: Mapping[str, Json]) -> bool:
    return len(state) > 1 and list(update)[: len(state)] == list(state)
