"""All that expressions and templates can do to values. Nothing here changes one, and all work is metered."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any

from studio.errors import ExpressionError, did_you_mean
from studio.graph.expressions.meter import Meter
from studio.graph.limits import ITEM_SIZE, MAX_DIGITS

_MAX_BITS = MAX_DIGITS * 10 // 3
_SEQUENCES = (str, list, tuple)
_METHODS: dict[type, frozenset[str]] = {
    str: frozenset(
        {"capitalize", "casefold", "lower", "upper", "title", "strip", "lstrip", "rstrip", "zfill"}
        | {"count", "find", "rfind", "index", "startswith", "endswith", "removeprefix", "removesuffix"}
        | {"isalnum", "isalpha", "isdigit", "islower", "isnumeric", "isspace", "isupper"}
        | {"join", "replace", "split", "rsplit", "splitlines", "partition", "rpartition"}
    ),
    list: frozenset({"count", "index"}),
    tuple: frozenset({"count", "index"}),
    Mapping: frozenset({"get", "keys", "values", "items"}),
    set: frozenset({"union", "intersection", "difference", "issubset", "issuperset", "isdisjoint"}),
}
METHODS = frozenset[str]().union(*_METHODS.values())


def kind_of(value: object) -> str:
    """A value's type, in the words of a graph file."""
    if value is None:
        return "null"
    kinds: dict[Any, str] = {bool: "a boolean", int | float: "a number", str: "text", Mapping: "an object"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "a list")


def key(value: Any, name: str) -> Any:
    """Evaluates `value.name`, which reads a key and never an attribute."""
    if type(value) is not dict and not isinstance(value, Mapping):
        raise ExpressionError(f'Cannot read the key "{name}" of {kind_of(value)}.')
    try:
        return value[name]
    except KeyError:
        hint = did_you_mean(name, map(str, value)) or f' If it may be missing, use .get("{name}").'
        raise ExpressionError(f'The object has no key "{name}".{hint}') from None


def _check_size(bits: float) -> None:
    if bits > _MAX_BITS:
        raise ExpressionError(f"It makes a number of more than {MAX_DIGITS:,} digits.")


def add(meter: Meter, left: Any, right: Any) -> Any:
    if isinstance(left, _SEQUENCES):
        meter.made(left)
        meter.made(right)
    return left + right


def multiply(meter: Meter, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        _check_size(left.bit_length() + right.bit_length())
    elif isinstance(left, _SEQUENCES) and isinstance(right, int):
        meter.whole(left, right)
    elif isinstance(right, _SEQUENCES) and isinstance(left, int):
        meter.whole(right, left)
    return left * right


def power(meter: Meter, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int) and right > 0 and abs(left) > 1:
        _check_size(min(right, _MAX_BITS + 1) * math.log2(abs(left)))
    result = left**right
    if isinstance(result, complex):
        raise ExpressionError("A negative number has no fractional power.")
    return result


def modulo(meter: Meter, left: Any, right: Any) -> Any:
    if isinstance(left, str):
        raise ExpressionError('% works on numbers only. To build text, write f"{x}".')
    return left % right


def union(meter: Meter, left: Any, right: Any) -> Any:
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return meter.made({**left, **right})
    return meter.made(left | right)


def pad(meter: Meter, spec: str) -> None:
    """Count the widths that a format such as `>20.2f` asks for."""
    for digits in re.findall(r"\d+", spec):
        meter.spend(int(digits))


def formatted(meter: Meter, value: Any, conversion: int, spec: str) -> str:
    """One `{value!conversion:spec}` of an f-string."""
    meter.whole(value)
    pad(meter, spec)
    if conversion != -1:
        value = {"r": repr, "s": str, "a": ascii}[chr(conversion)](value)
    return format(value, spec)


def listed(meter: Meter, value: Any) -> Any:
    return meter.made(list(value)) if isinstance(value, Iterator) else value


def itemised(meter: Meter, value: Any) -> Any:
    """Count a value that is about to be taken apart, each of its characters as an item."""
    meter.spend(len(value) * ITEM_SIZE if isinstance(value, Sized) else 0)
    return value


def call_method(meter: Meter, value: Any, name: str, /, *args: Any, **options: Any) -> Any:
    methods = next((names for kind, names in _METHODS.items() if isinstance(value, kind)), frozenset[str]())
    if name not in methods:
        raise ExpressionError(f"Cannot call {name}() on {kind_of(value)}.{did_you_mean(name, methods)}")
    if name == "get":
        return value.get(*args, **options)
    args = tuple(listed(meter, arg) for arg in args)
    if name == "join" and args:
        meter.spend(len(value) * len(meter.whole(args[0])))
    elif name == "replace" and len(args) > 1:
        meter.spend(value.count(args[0]) * len(args[1]))
    elif name == "zfill" and args:
        meter.spend(args[0])
    elif "split" in name:
        meter.spend(len(value) * 4)
    elif "strip" in name and args and args[0]:
        meter.spend(len(value) * len(args[0]) // 100)  # its time, not its size
    result = getattr(value, name)(*args, **options)
    return meter.made(list(result) if name in ("keys", "values", "items") else result)


def _sum(items: Iterable[Any], start: float = 0) -> Any:
    if not isinstance(start, int | float):
        raise ExpressionError("sum() adds numbers only. To join lists, use a comprehension.")
    return sum(items, start)


def _round(number: float, digits: int | None = None) -> float:
    _check_size(abs(digits or 0))
    return round(number, digits)


_EAGER: tuple[Callable[..., Any], ...] = (
    *(abs, all, any, bool, dict, divmod, float, int, len, list, max, min, set, sorted, str, tuple),
    *(math.ceil, math.floor, math.sqrt),
)
_LAZY: tuple[Callable[..., Any], ...] = (enumerate, range, reversed, zip)
_OWN: tuple[Callable[..., Any], ...] = (_sum, _round)
FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__.lstrip("_"): function for function in _EAGER + _LAZY + _OWN
}
_BUILDERS = frozenset({"dict", "list", "set", "sorted", "str", "tuple"})


def call_function(meter: Meter, name: str, /, *args: Any, **options: Any) -> Any:
    function = FUNCTIONS[name]
    if name == "str":
        meter.whole((args, options))
    elif name in _BUILDERS and args:
        itemised(meter, args[0])
    result = function(*args, **options)
    if name == "range":
        meter.spend((result.stop - result.start) // result.step * ITEM_SIZE)
        return list(result)
    if function in _LAZY:
        return [meter.made(item) if isinstance(item, tuple) else item for item in meter.each(result)]
    return result


def explain(error: Exception) -> str:
    """A Python exception, as a sentence about the graph's values."""
    if isinstance(error, ExpressionError):
        return str(error)
    if isinstance(error, KeyError):
        return f"The object has no key {error}."
    if isinstance(error, RecursionError | MemoryError):
        return "It is nested too deeply."
    text = str(error).replace("NoneType", "null")[:200] or type(error).__name__
    hint = " A channel is null until it is written: give it a default." if "NoneType" in str(error) else ""
    return f"{text[0].upper()}{text[1:]}{'' if text[-1] in '.?' else '.'}{hint}"


def excerpt(text: str) -> str:
    """The start of an expression or a template, to quote in a message."""
    line = " ".join(text[:200].split())
    return f"`{line}`" if len(line) <= 60 else f"`{line[:57]}...`"
