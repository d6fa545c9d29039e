"""State values: JSON, normalised when written and read-only afterwards.

Because nothing can change a value in place, steps share values instead of copying them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from enum import Enum
from math import isfinite
from typing import Any, NoReturn

from pydantic import BaseModel

from studio.errors import StateError, did_you_mean
from studio.graph.fields import Json

MAX_VALUE_SIZE = 64_000_000  # characters of text, with 8 for any other item
MAX_VALUE_DEPTH = 200
_MAX_INTEGER_BITS = 14_000  # Python refuses to write out more than 4,300 digits
_SMALL = 2**63

# Counts the objects that were frozen, so that a write is searched for one only if the count has moved.
flattenings = [0]


class Unstorable(Exception):
    """A value that the state cannot hold. Its arguments are what it is, and what to do instead."""

    def __str__(self) -> str:
        return "A value is {}. {}".format(*self.args)


class InPlace(StateError):
    """Code changed the state, or tried to, instead of returning an update."""


def _refuse(*_: object, **__: object) -> NoReturn:
    raise InPlace(
        'The state cannot be changed in place. Return an update instead, such as {"items": [...]}; '
        "list(...), dict(...) and copy.deepcopy(...) give copies that you may change."
    )


class FrozenList(list[Any]):
    __slots__ = ("depth", "size")
    depth: int
    size: int

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = extend = insert = pop = remove = clear = sort = reverse = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # so that copies and pickles are ordinary lists


class _ReadOnlyDict(dict[str, Any]):
    __slots__ = ()

    __setitem__ = __delitem__ = __ior__ = _refuse
    update = setdefault = pop = popitem = clear = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FrozenDict(_ReadOnlyDict):
    __slots__ = ("depth", "size")
    depth: int
    size: int


class State(_ReadOnlyDict):
    """What a node reads. `state.name` is the same as `state["name"]`."""

    __slots__ = ()
    __setattr__ = _refuse

    def __missing__(self, key: str) -> Json:
        raise UnknownChannel(f'"{key}" is not a channel.{did_you_mean(str(key), self)}')

    def __getattr__(self, name: str) -> Json:
        if name in self:
            return self[name]
        raise AttributeError(f'"{name}" is not a channel.{did_you_mean(name, self)}')

    def changed(self, values: Mapping[str, Json]) -> State:
        state = type(self)(self)
        dict.update(state, values)
        return state


class OpenState(State):
    """The state of a graph that declares no channels: what was never written reads as `None`."""

    __slots__ = ()

    def __missing__(self, key: str) -> None:
        return None


class UnknownChannel(StateError, KeyError):
    __str__ = StateError.__str__  # KeyError would put the message in quotes


def size_of(value: Json) -> int:
    kind = type(value)
    return len(value) + 8 if kind is str else value.size if kind is FrozenList or kind is FrozenDict else 8


def weight_of(value: Json) -> int:
    """A value's size, or the size limit itself for a number so large that a sum may overflow."""
    return MAX_VALUE_SIZE if type(value) in (int, float) and abs(value) > 1e300 else size_of(value)


def depth_of(value: Json) -> int:
    kind = type(value)
    return value.depth if kind is FrozenList or kind is FrozenDict else 0


def check_size(size: int) -> None:
    if size > MAX_VALUE_SIZE:
        raise Unstorable(
            f"more than {MAX_VALUE_SIZE // 1_000_000} MB",
            "That is the limit for one value: keep large data in a file, as with ctx.files.save.",
        )


def freeze(value: Any, room: int = MAX_VALUE_DEPTH) -> Json:
    """The value as every later reader will see it, or `Unstorable`."""
    kind = type(value)
    if kind is str or value is None or kind is bool:
        return value
    if kind is int and -_SMALL < value < _SMALL:
        return value
    if kind is dict and room:
        return _freeze_dict(value, room - 1)
    if kind is FrozenList or kind is FrozenDict:
        check_size(value.size)
        return value if depth_of(value) <= room else _too_deep()
    if isinstance(value, Enum):
        flattenings[0] += 1
        return freeze(value.value, room)
    if isinstance(value, int):
        if value.bit_length() > _MAX_INTEGER_BITS:
            raise Unstorable("an integer of over 4,000 digits", "Write it as text.")
        return int(value)
    if isinstance(value, float):
        if not isfinite(value):
            raise Unstorable(f"the float {value}", "State holds JSON values: write None or a finite number.")
        return float(value)
    if isinstance(value, list | tuple):
        return _freeze_list(value, room - 1) if room else _too_deep()
    if isinstance(value, Mapping):
        return _freeze_dict(value, room - 1) if room else _too_deep()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, BaseModel):
        flattenings[0] += 1
        return freeze(value.model_dump(mode="json"), room)
    instead = _INSTEAD.get(kind.__name__, "return text, a number, a list or a dict")
    can_be_typed = kind.__name__ in _TYPABLE or is_dataclass(kind)
    typed = " Or declare its type, and use StateGraph(State, typed=True)." * can_be_typed
    raise Unstorable(a_value_like(value), f"State holds JSON values: {instead}.{typed}")


def a_value_like(value: object) -> str:
    name = type(value).__name__
    return f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"


_TYPABLE = {"set", "frozenset", "datetime", "date", "time", "timedelta", "UUID", "Decimal"}
_INSTEAD = {
    **dict.fromkeys(("set", "frozenset", "range", "generator", "ndarray", "deque"), "return a list"),
    **dict.fromkeys(("datetime", "date", "time"), "return its isoformat()"),
    **dict.fromkeys(("UUID", "Decimal"), "return it as text"),
    **dict.fromkeys(
        ("PosixPath", "WindowsPath"), "return it as text, or as a file with ctx.files.save(path)"
    ),
    "bytes": "decode it, or return it as a file with ctx.files.save(data, name)",
    "coroutine": "await it",
}


def _too_deep() -> NoReturn:
    raise Unstorable(
        f"a value that contains itself, or is nested over {MAX_VALUE_DEPTH} deep,",
        "State holds JSON values: flatten it.",
    )


def _freeze_all(items: Iterable[Any], room: int) -> list[Json]:
    """Freeze the items, stopping at the size limit: a value that repeats one list could fill the memory."""
    frozen, size = [], 0
    for item in items:
        if type(item) is not str:
            item = freeze(item, room)
            if type(item) is FrozenDict or type(item) is FrozenList:
                check_size(size := size + item.size)
        frozen.append(item)
    return frozen


def _freeze_list(items: list[Any] | tuple[Any, ...], room: int) -> Json:
    check_size(8 * len(items))
    frozen = _measured(FrozenList(_freeze_all(items, room)), 8)
    check_size(frozen.size)
    return frozen


def _freeze_dict(items: Mapping[Any, Any], room: int) -> Json:
    keys = [key if type(key) is str else _key(key) for key in items]
    frozen = FrozenDict(zip(keys, _freeze_all(items.values(), room), strict=True))
    if len(frozen) < len(items):
        raise Unstorable("a dict with keys that are the same as text", "JSON keys are text: use text keys.")
    check_size(_measured(frozen, _size_of_keys(frozen)).size)
    return frozen


def _key(key: object) -> str:
    plain = freeze(key) if key is None or isinstance(key, str | int | float | Enum) else key
    if isinstance(plain, bool) or plain is None:
        return {True: "true", False: "false", None: "null"}[plain]
    if isinstance(plain, str | int | float):
        return str(plain)
    raise Unstorable(f"a dict with a {type(key).__name__} as a key", "JSON keys are text: use text keys.")


def _measured(container: Any, size: int) -> Any:
    depth = 0
    for item in container.values() if type(container) is FrozenDict else container:
        kind = type(item)
        if kind is str:
            size += len(item) + 8
        elif kind is FrozenDict or kind is FrozenList:
            size += item.size
            if item.depth > depth:
                depth = item.depth
        else:
            size += 8
    container.size, container.depth = size, depth + 1
    return container


def restored(stored: Json) -> Json:
    """A value from the journal, as `freeze` gave it. No limit applies: what was committed can be read."""
    kind = type(stored)
    if kind is list or kind is tuple:
        return _measured(FrozenList(map(restored, stored)), 8)
    if kind is dict:
        return _measured(
            FrozenDict(zip(stored, map(restored, stored.values()), strict=True)), _size_of_keys(stored)
        )
    return stored


def _size_of_keys(items: Mapping[str, Json]) -> int:
    return 8 + sum(map(len, items))


def thaw(value: Json) -> Json:
    """An ordinary copy, which its holder may change."""
    if isinstance(value, dict):
        return {key: thaw(item) if isinstance(item, dict | list) else item for key, item in value.items()}
    if isinstance(value, list):
        return [thaw(item) if isinstance(item, dict | list) else item for item in value]
    return value
