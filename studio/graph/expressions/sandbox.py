"""Jinja's sandbox, narrowed to the rules and limits of expressions."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, nodes, pass_context
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from studio.errors import ExpressionError, did_you_mean
from studio.graph.expressions import operations
from studio.graph.expressions.compiler import unknown_call
from studio.graph.expressions.meter import Meter

meter: ContextVar[Meter] = ContextVar("meter")

_OPERATORS = {"+": operations.add, "*": operations.multiply, "**": operations.power, "%": operations.modulo}
_CHEAP_FILTERS = ("abs", "count", "first", "float", "int", "last", "length")
_FILTERS = (
    *("capitalize", "dictsort", "e", "escape", "items", "lower", "map", "max", "min", "reject"),
    *("rejectattr", "reverse", "select", "selectattr", "sort", "title", "truncate"),
    *("unique", "upper", "urlencode", "wordcount", "groupby"),
)
_LOOP_FIELDS = ("index", "index0", "revindex", "revindex0", "first", "last", "length", "previtem", "nextitem")
_REFUSED = (
    *(nodes.Macro, nodes.CallBlock, nodes.Block, nodes.EvalContextModifier),
    *(nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends),
)


def plain(value: Any) -> Any:
    """The JSON value for what Jinja made. Raises if any of it is undefined."""
    if isinstance(value, Undefined):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | set | Iterator) and not isinstance(value, LoopContext):
        return [plain(item) for item in value]
    raise ExpressionError("Only JSON values can be printed.")


def _json(value: Any, indent: int | None = None) -> str:
    if indent is not None and not (isinstance(indent, int) and 0 <= indent <= 8):
        raise ExpressionError("tojson indents by 0 to 8 spaces.")
    return meter.get().made(json.dumps(plain(meter.get().whole(value)), ensure_ascii=False, indent=indent))


def _text(value: Any) -> str:
    return meter.get().made(str(value)) if isinstance(value, str | Undefined) else _json(value)


@pass_context  # which also keeps Jinja from working out constants, unmetered, while it compiles
def _print(context: Context, value: Any) -> str:
    return _text(value)


def _metered(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def metered(*args: Any, **options: Any) -> Any:
        result = function(*meter.get().whole(args), **options)
        return list(meter.get().each(result)) if isinstance(result, Iterator) else result

    return metered


def _method(value: Any, name: str, /, *args: Any, **options: Any) -> Any:
    return operations.call_method(
        meter.get(), plain(value) if _missing(value) else value, name, *args, **options
    )


def _function(name: str, /, *args: Any, **options: Any) -> Any:
    return operations.call_function(meter.get(), name, *args, **options)


def _missing(value: Any) -> bool:
    return value is None or isinstance(value, Undefined)


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if _missing(value) or (boolean and not value) else value


def _column(items: Any, attribute: str | None) -> Any:
    return items if attribute is None else [operations.key(item, attribute) for item in items]


def _join(items: Any, d: str = "", attribute: str | None = None) -> Any:
    return _method(d, "join", [_text(item) for item in meter.get().each(_column(items, attribute))])


def _format(text: str, *args: Any) -> str:
    if "*" in text:
        raise ExpressionError("format takes no * width.")
    operations.pad(meter.get(), text)
    return text % meter.get().whole(args)


def _divisible(value: Any, by: Any) -> bool:
    return bool(operations.modulo(meter.get(), value, by) == 0)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(_OPERATORS)

    def __init__(self) -> None:
        super().__init__(
            undefined=StrictUndefined, finalize=_print, keep_trailing_newline=True, optimized=False
        )
        stock = self.filters

        def indent(text: Any, width: int = 4, first: bool = False, blank: bool = False) -> Any:
            text = _text(text)
            meter.get().spend((len(text.splitlines()) + 1) * int(width))
            return stock["indent"](text, int(width), first, blank)

        self.globals = {}
        self.filters = {
            **{name: stock[name] for name in _CHEAP_FILTERS},
            **{name: _metered(stock[name]) for name in _FILTERS},
            "default": _default,
            "d": _default,
            "tojson": _json,
            "string": _text,
            "join": _join,
            "format": _format,
            "indent": indent,
            "replace": lambda text, *args: _method(_text(text), "replace", *args),
            "trim": lambda text, chars=None: _method(_text(text), "strip", chars),
            "list": lambda items: _function("list", items),
            "round": lambda number, precision=0: _function("round", number, precision),
            "sum": lambda items, attribute=None: _function("sum", _column(items, attribute)),
            # What `Rewriter` puts in. A space keeps a name from being written in a template.
            " each": lambda items, size: meter.get().each(items, size),
            " whole": lambda value: meter.get().whole(value),
            " method": _method,
            " function": _function,
        }
        # Jinja's own use %, which on text is a format of any width.
        self.tests["divisibleby"] = _divisible
        self.tests["even"] = lambda value: _divisible(value, 2)
        self.tests["odd"] = lambda value: not _divisible(value, 2)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return _OPERATORS[operator](meter.get(), left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, LoopContext) and argument in _LOOP_FIELDS:
            return getattr(obj, argument)
        if isinstance(obj, tuple) and argument in ("grouper", "list"):
            argument = ("grouper", "list").index(argument)
        if isinstance(obj, Undefined):
            return obj
        try:
            return obj[argument]
        except (TypeError, LookupError):
            hint = did_you_mean(str(argument), map(str, obj)) if isinstance(obj, Mapping) else ""
            return self.undefined(f'There is no "{argument}" in {operations.kind_of(obj)}.{hint}')


SANDBOX = Sandbox()


def _filter(name: str, value: nodes.Node, *args: nodes.Node) -> nodes.Filter:
    return nodes.Filter(value, name, list(args), [], None, None, lineno=value.lineno or 1)


class Rewriter(NodeTransformer):
    """Sends a template's calls, loops and whatever else can grow through the meter."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, _REFUSED) or getattr(node, "recursive", False):
            raise ExpressionError(
                "Macros, blocks, includes and recursive loops are not allowed in a template."
            )
        if isinstance(node, nodes.Filter | nodes.Test):
            known = SANDBOX.filters if isinstance(node, nodes.Filter) else SANDBOX.tests
            if node.name not in known:
                what = type(node).__name__.lower()
                raise ExpressionError(f'There is no {what} "{node.name}".{did_you_mean(node.name, known)}')
        node = super().generic_visit(node)
        if isinstance(node, nodes.List | nodes.Dict | nodes.Tuple) and getattr(node, "ctx", "load") == "load":
            return _filter(" whole", node)
        if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            return _filter(" whole", node)
        if isinstance(node, nodes.Concat):
            node.nodes = [_filter("string", part) for part in node.nodes]
        if isinstance(node, nodes.For):
            size = sum(len(text.data) for text in node.find_all(nodes.TemplateData))
            node.iter = _filter(" each", node.iter, nodes.Const(size))
        return node

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if node.name == "self":
            raise ExpressionError('"self" cannot be used in a template.')
        return nodes.Const(None, lineno=node.lineno) if (node.name, node.ctx) == ("null", "load") else node

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        match node.node:
            case nodes.Name(name=name) if name in operations.FUNCTIONS:
                call = _filter(" function", nodes.Const(name, lineno=node.lineno))
            case nodes.Getattr(attr=name, node=value) if name in operations.METHODS:
                call = _filter(" method", self.visit(value), nodes.Const(name))
            case nodes.Name(name=name) | nodes.Getattr(attr=name):
                raise ExpressionError(unknown_call(name, method=isinstance(node.node, nodes.Getattr)))
            case _:
                raise ExpressionError("Only built-in functions and methods can be called.")
        if node.dyn_args or node.dyn_kwargs:
            raise ExpressionError("Calls in a template take no * or ** arguments.")
        call.args += map(self.visit, node.args)
        call.kwargs = [self.visit(option) for option in node.kwargs]
        return call


def variables_in(text: str) -> list[tuple[str, bool]]:
    """A template's variables in order, each with whether it is free there. Empty if it is malformed."""
    found: list[tuple[str, bool]] = []

    def walk(node: nodes.Node, bound: set[str]) -> None:
        parts = list(node.iter_child_nodes())
        if isinstance(node, nodes.Name):
            if node.ctx != "load":
                bound.add(node.name)
            found.append((node.name, node.name not in bound and node.name != "null"))
        elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name):
            parts = parts[1:]
        elif isinstance(node, nodes.Assign | nodes.AssignBlock):
            parts = [*parts[1:], node.target]
        elif isinstance(node, nodes.With):
            parts, bound = [*node.values, *node.targets, *node.body], set(bound)
        elif isinstance(node, nodes.For):
            for part in (node.iter, *node.else_):
                walk(part, bound)
            parts, bound = [node.target, *filter(None, [node.test]), *node.body], {"loop", *bound}
        for part in parts:
            walk(part, bound)

    try:
        walk(SANDBOX.parse(text), set())
    except (TemplateSyntaxError, RecursionError, ValueError):
        return []
    return found
