"""The state as Python code reads it in a typed graph."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, ItemsView, Iterator, Mapping, ValuesView
from dataclasses import dataclass, is_dataclass
from functools import lru_cache
from inspect import isawaitable
from threading import Lock
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from studio.engine.command import Command
from studio.engine.typed.codec import Codec
from studio.engine.typed.copies import Copy, detached
from studio.engine.values import InPlace, State, Unstorable
from studio.errors import StateError
from studio.graph.fields import Json

S = TypeVar("S", bound=Mapping[str, Json])


@dataclass(frozen=True)
class Types:
    """What one node's Python code is to find in the state."""

    codecs: Mapping[str, Codec]  # of the channels, and of the variables of the maps around the node
    collecting: frozenset[str]  # the channels that have a reducer
    owner: type | None  # the state's class

    def call(self, function: Callable[[State], Any], state: Mapping[str, Json]) -> Any:
        """Call a function that only reads the state, such as a router."""
        reading = Reading(self, state)
        return reading.close({"": function(reading.typed)})[""]


class Reading:
    """One call's use of the state. Each value is converted when it is first read."""

    def __init__(self, types: Types, state: Mapping[str, Json]) -> None:
        self.types, self.stored = types, state
        self._copies: dict[str, Copy] = {}
        self._is_open = True
        self._lock = Lock()  # an agent's tools read at once

    @property
    def typed(self) -> TypedState:
        state = _class_for(self.types.owner)(self.stored)
        object.__setattr__(state, "_reading", self)
        return state

    def read(self, name: str) -> Any:
        stored, codec = self.stored[name], self.types.codecs.get(name)
        if codec is None or stored is None or type(stored) is codec.as_is:
            return stored
        with self._lock:
            try:
                if not self._is_open:  # the code held on to its state, and what it was lent is another's now
                    return codec.decode(stored)
                if name not in self._copies:
                    self._copies[name] = Copy(codec, stored)
            except Unstorable as error:
                what, why = error.args
                raise StateError(f'Channel "{name}" holds {what}. {why} Edit the state to mend it.') from None
            return self._copies[name].value

    def finish(self, result: Any) -> Any:
        """Check a node's result against what it changed in place, and give it as the engine takes it."""
        if type(result) is not dict and isawaitable(result):
            return self._awaited(result)
        if isinstance(result, Command):
            return Command(result.goto, self.finish(result.update))
        if isinstance(result, TypedState):
            result = {name: result[name] for name in result}
        elif self.types.owner is not None and type(result) is self.types.owner:
            names = getattr(result, "model_fields_set", self.stored)
            result = {name: getattr(result, name) for name in names if name in self.types.codecs}
        if not isinstance(result, Mapping):
            self.close({})
            return result
        return self.close(result)

    async def _awaited(self, result: Awaitable[Any]) -> Any:
        return self.finish(await result)

    def close(self, update: Mapping[str, Any]) -> dict[str, Any]:
        """The update, with the stored values for those that it only passes on."""
        with self._lock:
            self._is_open = False
        update, copies = dict(update), self._copies.values()
        for name, copy in self._copies.items():
            changed, written = copy.changes(), update.get(name)
            is_returned = name in update and (name not in self.types.collecting or _holds(written, changed))
            if changed and not is_returned:
                raise InPlace(
                    f'"{name}" was changed in place, and the change would be lost. '
                    f'Return it from a node, as in {{"{name}": ...}}, or change a copy.deepcopy(...) of it.'
                )
            if name in update:
                is_passed_on = written is copy.value and not changed
                update[name] = copy.stored if is_passed_on else copy.with_stored_items(written)
        if any(copy.is_lent for copy in copies):
            update = {name: detached(value) for name, value in update.items()}
        for copy in copies:
            copy.release()
        return update


def _holds(written: object, changed: list[Any]) -> bool:
    items = {id(written), *(map(id, written) if isinstance(written, list | tuple) else ())}
    return items.issuperset(map(id, changed))


def _reading(state: TypedState) -> Reading:
    return cast(Reading, object.__getattribute__(state, "_reading"))


class TypedState(State):
    """A dict of the stored values, which gives them out typed. A channel hides a method of its name."""

    __slots__ = ("_reading",)

    def __getitem__(self, name: str) -> Any:
        return _reading(self).read(name)

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else object.__getattribute__(self, name)

    def __getattr__(self, name: str) -> Any:
        """The methods and properties of the state's class work too."""
        owner: Any = _reading(self).types.owner
        if name.startswith("__") or not hasattr(owner, name) or issubclass(owner, dict):
            return super().__getattr__(name)
        values = {each: self[each] for each in self}
        if issubclass(owner, BaseModel):
            return getattr(owner.model_construct(**values), name)
        assert is_dataclass(owner)
        instance: object = object.__new__(cast(type, owner))
        for each in values.keys() & owner.__dataclass_fields__:
            object.__setattr__(instance, each, values[each])
        return getattr(instance, name)

    def __iter__(self) -> Iterator[str]:
        # With a method here, `dict(state)` and `{**state}` go through `__getitem__`.
        return dict.__iter__(self)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def items(self) -> Any:
        return ItemsView(self)

    def values(self) -> Any:
        return ValuesView(self)

    def copy(self) -> dict[str, Any]:
        return dict(ItemsView(self))

    def __eq__(self, other: object) -> bool:
        return TypedState.copy(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __or__(self, other: Any) -> Any:
        return TypedState.copy(self) | other

    def __repr__(self) -> str:
        return repr(TypedState.copy(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (TypedState.copy(self),)


@lru_cache(maxsize=256)
def _class_for(owner: Any) -> type[TypedState]:
    """A dataclass's state passes for an instance, so that `replace` and `asdict` take it."""
    if not is_dataclass(owner):
        return TypedState
    disguise = {"__dataclass_fields__": owner.__dataclass_fields__, "__class__": property(lambda _: owner)}
    return type("TypedState", (TypedState,), {"__slots__": (), **disguise})


class Offered(State):
    """The stored values, for an attempt in a typed graph. `for_python` gives them typed."""

    __slots__ = ("_reading",)

    @classmethod
    def of(cls, reading: Reading) -> Offered:
        state = cls(reading.stored)
        object.__setattr__(state, "_reading", reading)
        return state


def for_python(state: S) -> S:
    """An attempt's state, as the user's code is to get it."""
    reading = getattr(state, "_reading", None) if type(state) is Offered else None
    return state if reading is None else cast(S, reading.typed)
