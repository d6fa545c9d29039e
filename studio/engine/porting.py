"""What a program written for LangGraph may do that has another form here."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from studio.errors import GraphError, StudioError

_OBJECTS = {
    "Send": 'Use a map node, as in add_node("each", kind="map", over="items", as_="item"), '
    'with an edge of the route "body" to the node that each item is for.',
    "Command": "Import Command from studio instead.",
}
PARAMETERS = {
    "config": "put your own settings in the state, and read the thread's id as ctx.thread_id",
    "runtime": "put your own context in the state, and read the thread's id as ctx.thread_id",
    "store": "keep what threads share in a database of your own",
    "writer": "send events with ctx.emit(data)",
}


def refuse_objects(value: object) -> None:
    """Raise if a node's or a router's result is, or lists, one of LangGraph's own objects."""
    for item in value if isinstance(value, list | tuple) else [value]:
        kind = type(item)
        if kind.__name__ in _OBJECTS and kind.__module__.startswith("langgraph."):
            raise StudioError(f"LangGraph's {kind.__name__} does not work here. {_OBJECTS[kind.__name__]}")


def parameters_of(function: object) -> tuple[list[str], list[str]]:
    """The names of a plain function's required parameters: the positional ones, and the others.

    A decorator may supply some, so only the outermost function counts.
    """
    bound = int(type(function) is MethodType)
    plain = getattr(function, "__func__", None) if bound else function
    if type(plain) is not FunctionType:
        return [], []
    code = plain.__code__
    count, names = code.co_argcount, code.co_varnames
    named = names[count : count + code.co_kwonlyargcount]
    positional = names[bound : count - len(plain.__defaults__ or ())]
    return list(positional), [name for name in named if name not in (plain.__kwdefaults__ or ())]


def refuse_parameters(function: Callable[..., Any] | object, *, is_router: bool = False) -> None:
    """Raise if the function needs what LangGraph passes by name, so that no call of it could work."""
    given = 1 if is_router else 2
    code = getattr(function, "__code__", None)
    if code is None or (code.co_argcount <= given and not code.co_kwonlyargcount):
        return
    positional, named = parameters_of(function)
    if not PARAMETERS.keys().isdisjoint(positional[given:] + named):
        raise GraphError(advice([name for name in positional[1:] + named if name in PARAMETERS], is_router))


def advice(names: list[str], is_router: bool = False) -> str:
    form = "A router is fn(state)" if is_router else "A node is fn(state) or fn(state, ctx)"
    instead = " ".join(f'For "{name}", {PARAMETERS[name]}.' for name in names)
    return f"{form}, and is not given LangGraph's {' or '.join(names)}. {instead}"
