"""Checking an update against a graph's channels, and turning it into writes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from studio.engine.values import (
    MAX_VALUE_SIZE,
    FrozenDict,
    FrozenList,
    Unstorable,
    check_size,
    freeze,
    size_of,
)
from studio.engine.writes import Write, folded, kept, updates_of
from studio.errors import StateError, did_you_mean
from studio.graph.channels import Channel
from studio.graph.fields import Call, Json
from studio.graph.python.references import import_function

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "list": (FrozenList,),
    "object": (FrozenDict,),
    "messages": (FrozenList,),
}
_NAMES: dict[type, str] = {
    str: "a string",
    int: "an integer",
    float: "a float",
    bool: "a boolean",
    FrozenList: "a list",
    FrozenDict: "an object",
    type(None): "null",
}
_WANTED = {"integer": "an integer", "object": "an object", "messages": "a list of messages"}
# For each built-in reducer: the type of the channel's value, and of a write to it.
_OPERANDS = {
    "append": ("list", "any"),
    "extend": ("list", "list"),
    "merge": ("object", "object"),
    "add": ("number", "number"),
}

Mode = Literal["reduce", "replace", "turn"]


class Channels:
    """A graph's channels. Without a `folder` no user code runs, so a custom reducer is refused."""

    def __init__(self, declared: Mapping[str, Channel], folder: Path | None = None) -> None:
        self.declared = declared
        self._folder = folder
        self._rules = {
            name: (reducer if isinstance(reducer := channel.effective_reducer, str) else "custom", channel)
            for name, channel in declared.items()
        }
        self._take_anything = {
            name
            for name, (reducer, channel) in self._rules.items()
            if reducer == "replace" and channel.type == "any" and channel.keep is None
        }
        self._reducers: dict[str, Callable[[Json, Json], object]] = {}

    def defaults(self) -> dict[str, Json]:
        values = {name: channel.default for name, channel in self.declared.items()}
        return updates_of(self.writes("A default", values, {}, "replace"))

    def missing(self, given: Mapping[str, Json]) -> list[str]:
        return [
            name for name, channel in self.declared.items() if channel.required and given.get(name) is None
        ]

    def writes(
        self,
        who: str,
        update: Mapping[Any, object],
        state: Mapping[str, Json],
        mode: Mode = "reduce",
        variables: Mapping[str, object] | None = None,
    ) -> list[Write]:
        """Turn an update into writes. It may also name `variables`, which hold the items of maps."""
        writes: list[Write] = []
        for name, value in update.items():
            rule = self._rules.get(name)
            if rule is None and (type(name) is not str or self._rules) and name not in (variables or ()):
                raise StateError(self._unknown(who, name))
            try:
                value = freeze(value)
                if type(value) is str:
                    check_size(len(value))
                if rule is None or name in self._take_anything:
                    writes.append((name, "replace", value, None))
                elif rule[0] == "replace" or mode == "replace":
                    writes.append((name, "replace", _fitted(value, rule[1]), None))
                else:
                    writes.append(self._reducing(name, value, state.get(name), mode))
            except Unstorable as error:
                what, instead = error.args
                raise StateError(f'{who} wrote {what} to channel "{name}". {instead}') from None
        return writes

    def _unknown(self, who: str, name: object) -> str:
        if not isinstance(name, str):
            return f"{who} wrote to the key {name!r}. The names of channels are text."
        advice = did_you_mean(name, self._rules) or f" Declare it, or use one of: {', '.join(self._rules)}."
        return f'{who} wrote to "{name}", which is not a channel.{advice}'

    def _reducing(self, name: str, value: Json, old: Json, mode: Mode) -> Write:
        operation, channel = self._rules[name]
        if operation == "custom":
            return name, operation, value, self.reduce(name, old, value)
        if operation == "append" and mode == "turn" and type(value) is FrozenList:
            operation = "extend"
        if channel.type == "messages":
            if operation == "extend" and type(value) is FrozenDict:
                operation = "append"
            _typed(freeze([value]) if operation == "append" else value, "messages")
        holds, takes = _OPERANDS[operation]
        if takes != "any" and type(value) not in _TYPES[takes]:
            raise Unstorable(_NAMES[type(value)], f'Its reducer is "{operation}": write {_a(takes)}.')
        if old is not None and type(old) not in _TYPES[holds]:
            advice = f'Its reducer is "{operation}", but it holds {_NAMES[type(old)]}: make that {_a(holds)}.'
            raise Unstorable(_NAMES[type(value)], advice)
        if operation == "add":
            value = _typed(value, channel.type)
            try:
                freeze((old or 0) + value)
            except OverflowError:
                raise Unstorable("a float", "Its sum is too large for one: write an integer.") from None
        else:
            freeze([value])  # it will lie one level deeper
        write = name, operation, value, channel.keep if holds == "list" else None
        if size_of(old) + size_of(value) > MAX_VALUE_SIZE:  # a merge or `keep` may still leave less
            check_size(size_of(folded(old, [write])))
        return write

    def reduce(self, name: str, old: Json, new: Json) -> Json:
        """Apply the channel's custom reducer."""
        channel = self.declared[name]
        if name not in self._reducers:
            if self._folder is None:
                raise StateError(
                    f'Channel "{name}" has a reducer written in Python, which cannot be run from here. '
                    "Replace the value, or use the graph's runner."
                )
            reducer: Any = channel.reducer
            is_named = isinstance(reducer, Call)
            self._reducers[name] = import_function(reducer.call, self._folder) if is_named else reducer
        value = freeze(self._reducers[name](old, new))
        if type(value) is str:
            check_size(len(value))
        return _fitted(value, channel)

    def collects(self, name: str) -> bool:
        """Whether a write builds on the channel's value, instead of replacing it."""
        return name in self._rules and self._rules[name][0] != "replace"

    def can_reduce(self, name: str) -> bool:
        return self._folder is not None and self.is_custom(name)

    def is_custom(self, name: str) -> bool:
        return name in self._rules and self._rules[name][0] == "custom"


def _a(type_name: str) -> str:
    return _WANTED.get(type_name, f"a {type_name}")


def _fitted(value: Json, channel: Channel) -> Json:
    value = _typed(value, channel.type)
    return value if channel.keep is None else kept(value, channel.keep)


def _typed(value: Json, type_name: str) -> Json:
    if type_name == "any" or value is None:
        return value
    if type(value) not in _TYPES[type_name]:
        if type_name == "integer" and type(value) is float and value.is_integer():
            return int(value)
        raise Unstorable(_NAMES[type(value)], f"Its type is {type_name}: write {_a(type_name)}.")
    if type_name == "messages":
        for item in value:
            if type(item) is not FrozenDict or type(item.get("role")) is not str:
                raise Unstorable(
                    f"{_NAMES[type(item)]} with no role",
                    'It holds messages, such as {"role": "user", "content": "Hello"}.',
                )
    return value
