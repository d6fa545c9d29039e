"""Checking an update against a graph's channels, and turning it into writes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from studio.engine import doubts
from studio.engine.channel_schemas import ChannelSchema
from studio.engine.conversations import AddMessages, is_many
from studio.engine.doubts import Doubt
from studio.engine.reducers import Reducer, TypedReducer
from studio.engine.typed.codec import Codec, as_json
from studio.engine.typed.langchain import is_add_messages
from studio.engine.values import (
    MAX_VALUE_SIZE,
    FrozenDict,
    FrozenList,
    Unstorable,
    check_size,
    flattenings,
    freeze,
    size_of,
)
from studio.engine.writes import Write, folded, keep_of, kept, updates_of
from studio.errors import StateError, did_you_mean
from studio.graph.channels import Channel, ClassChannel
from studio.graph.fields import Call, Json
from studio.graph.file_values import is_file
from studio.graph.python.references import import_function

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "list": (FrozenList,),
    "object": (FrozenDict,),
    "messages": (FrozenList,),
    "file": (FrozenDict,),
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

_GIVE_A_FILE = (
    "Its type is file: give @PATH on the command line, a pathlib.Path in Python, "
    "or what ctx.files.save or POST /api/files returns."
)

_ADDING = ("append", "extend", "add", operator.add)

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
        self.may_double = any(reducer not in ("replace", "merge") for reducer, _ in self._rules.values())
        self._reducers: dict[str, Reducer] = {}
        fields = {name: channel for name, channel in declared.items() if type(channel) is ClassChannel}
        self.codecs: dict[str, Codec] = {name: it.codec for name, it in fields.items() if it.codec}
        self._take_objects = {  # a named reducer may turn out to be `add_messages`
            name
            for name, it in declared.items()
            if name in self.codecs or isinstance(it.reducer, Call) or is_add_messages(it.reducer)
        }
        self.factories = {name: it for name, it in fields.items() if it.factory}
        self.schemas = {
            name: ChannelSchema(name, it, schema)
            for name, it in declared.items()
            if it.schema_ is not None and (schema := it.json_schema) is not None
        }
        self._aliases = {
            alias: name for name, it in fields.items() for alias in it.aliases if alias not in declared
        }

    def defaults(self, given: Mapping[str, Json] | None = None) -> dict[str, Json]:
        """A factory that reads the other values is called only if the input is `given`."""
        values = {name: channel.default for name, channel in self.declared.items()}
        values = updates_of(self.writes("A default", values, {}, "replace"))
        if given is None:
            names = [name for name, channel in self.factories.items() if not channel.factory_reads]
        else:
            names = [name for name in self.factories if name not in given]
        return values | self.drawn(names, {**values, **(given or {})}) if names else values

    def drawn(self, names: Iterable[str], state: Mapping[str, Json]) -> dict[str, Json]:
        """New defaults from the factories of these channels."""
        values: dict[str, Json] = {}
        for name in names:
            channel, factory = self.factories[name], cast(Any, self.factories[name].factory)
            try:
                value = factory(self._read({**state, **values})) if channel.factory_reads else factory()
                value = value if name in self.codecs else to_jsonable_python(value)
            except Exception as error:
                why = f"{type(error).__name__}: {error}"
                raise StateError(f'The default_factory of "{name}" failed with {why}') from error
            values |= updates_of(self.writes("A default", {name: value}, {}, "replace"))
        return values

    def _read(self, state: Mapping[str, Json]) -> dict[str, Any]:
        return {
            name: self.codecs[name].decode(value) if name in self.codecs and value is not None else value
            for name, value in state.items()
        }

    def named(self, who: str, update: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """The update with each alias replaced by its channel's name."""
        if self._aliases.keys().isdisjoint(update):
            return update
        names = [self._aliases.get(key, key) for key in update]
        if twice := [name for name in names if names.count(name) > 1]:
            raise StateError(f'{who} wrote to "{twice[0]}" under two of its names. Use one.')
        return dict(zip(names, update.values(), strict=True))

    def missing(self, given: Mapping[str, Json]) -> list[str]:
        given = self.named("The input", given)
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
        doubted: list[Doubt] | None = None,
    ) -> list[Write]:
        """Turn an update into writes. It may also name `variables`, which hold the items of maps.

        What deserves a warning is added to `doubted`.
        """
        writes: list[Write] = []
        if self.schemas:
            update = {name: self._as_record(name, value) for name, value in update.items()}
        flattened = flattenings[0]
        for name, value in update.items():
            rule = self._rules.get(name)
            if rule is None and (type(name) is not str or self._rules) and name not in (variables or ()):
                if name not in self._aliases:
                    raise StateError(self._unknown(who, name))
                return self.writes(who, self.named(who, update), state, mode, variables, doubted)
            try:
                if self._take_objects and (self.codecs or name in self._take_objects):
                    lost: list[object] = []
                    writes.append(self._through_python(name, value, state.get(name), mode, lost))
                    if lost and doubted is not None:
                        doubted.append(doubts.changed(who, name, lost[0]))
                    continue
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
                if rule is not None and rule[1].type == "file" and isinstance(value, bytes | Path):
                    instead = "Its type is file: write what ctx.files.save(data, name) returns."
                raise StateError(f'{who} wrote {what} to channel "{name}". {instead}') from None
        if flattenings[0] != flattened and doubted is not None and not self.codecs:
            doubted += doubts.flattened(who, update)
        if self.schemas:
            for write in writes:
                if (schema := self.schemas.get(write[0])) is not None:
                    schema.check(who, folded(old := state.get(write[0]), [write]), old)
        return writes

    def _as_record(self, name: str, value: object) -> object:
        """An object of a channel's class, with the names that its JSON Schema has."""
        if isinstance(value, BaseModel) and name in self.schemas and name not in self._take_objects:
            return value.model_dump(mode="json", by_alias=True)
        return value

    def _through_python(self, name: str, value: Any, old: Json, mode: Mode, lost: list[object]) -> Write:
        """A write to a channel that may take objects of the user's, and converts them itself."""
        if name not in self._rules:
            return name, "replace", as_json(value), None
        (operation, channel), codec = self._rules[name], self.codecs.get(name)
        if operation == "custom" and mode != "replace":
            value = self._reducer(name).operand(value, lost, old)
            if type(value) is str:
                check_size(len(value))
            return name, operation, value, self.reduce(name, old, value, lost)
        if codec is None or operation == "replace" or mode == "replace":
            if is_add_messages(channel.reducer) and value is not None:
                value = AddMessages(codec).replacement(value, lost)
            elif codec is not None and value is not old:
                value = codec.encode(value, lost, old)
            value = freeze(value)
            check_size(size_of(value))
            return name, "replace", _fitted(value, channel), None
        if operation == "append" and mode == "turn" and isinstance(value, list | tuple):
            operation = "extend"
        write = self._reducing(name, _operand(codec, operation, value, old, lost), old, mode)
        if operation == "merge" or codec.unconstrained is not codec:
            codec.decode(folded(old, [write]))
        return write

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
        write = name, operation, value, keep_of(channel) if holds == "list" else None
        if size_of(old) + size_of(value) > MAX_VALUE_SIZE:  # a merge or `keep` may still leave less
            check_size(size_of(folded(old, [write])))
        return write

    def reduce(self, name: str, old: Json, new: Json, lost: list[object] | None = None) -> Json:
        """Apply the channel's custom reducer."""
        channel, reducer = self.declared[name], self._reducers.get(name) or self._reducer(name)
        value = reducer(old, new, [] if lost is None else lost)
        if type(value) is str:
            check_size(len(value))
        return kept(value, keep_of(channel)) if type(reducer) is AddMessages else _fitted(value, channel)

    def _reducer(self, name: str) -> Reducer:
        if name not in self._reducers:
            if self._folder is None:
                raise StateError(
                    f'Channel "{name}" has a reducer written in Python, which cannot be run from here. '
                    "Replace the value, or use the graph's runner."
                )
            given: Any = self.declared[name].reducer
            function = import_function(given.call, self._folder) if isinstance(given, Call) else given
            codec = self.codecs.get(name)
            if is_add_messages(function):
                self._reducers[name] = AddMessages(codec)
            else:
                self._reducers[name] = TypedReducer(function, codec) if codec else Reducer(function)
        return self._reducers[name]

    def collects(self, name: str) -> bool:
        """Whether a write builds on the channel's value, instead of replacing it."""
        return name in self._rules and self._rules[name][0] != "replace"

    def adds(self, name: str) -> bool:
        """Whether a write is known to be added to the channel's value, even if it is there already."""
        return name in self.declared and self.declared[name].effective_reducer in _ADDING

    def can_reduce(self, name: str) -> bool:
        return self._folder is not None and self.is_custom(name)

    def is_custom(self, name: str) -> bool:
        return name in self._rules and self._rules[name][0] == "custom"


def _operand(codec: Codec, operation: str, value: Any, old: Json, lost: list[object]) -> Json:
    """A write for a built-in reducer. The channel's constraints are for the result, not for the write."""
    codec = codec.unconstrained
    if operation == "merge" or (value is old and operation != "append"):
        return as_json(value)
    if operation == "append":
        return codec.encode([value], lost)[0]
    is_one_message = codec.item is not None and codec.item.is_message and not is_many(value)
    return codec.encode([value] if is_one_message else value, lost, old)


def _a(type_name: str) -> str:
    return _WANTED.get(type_name, f"a {type_name}")


def _fitted(value: Json, channel: Channel) -> Json:
    value = _typed(value, channel.type)
    return value if channel.keep is None else kept(value, keep_of(channel))


def _typed(value: Json, type_name: str) -> Json:
    if type_name == "any" or value is None:
        return value
    if type_name == "file" and not is_file(value):
        raise Unstorable(_NAMES[type(value)], _GIVE_A_FILE)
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
