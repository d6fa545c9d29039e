"""Expressions: a side-effect-free subset of Python over a graph's channels.

An expression is parsed, refused unless all of its syntax is on a short list, and rewritten so that names,
attributes, calls and whatever can grow go through `operations`. The result is compiled once, so a call
costs about what the same Python would. No attribute of a Python object is ever read by a name from the text.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import GeneratorType
from typing import Any

from studio.errors import ExpressionError, did_you_mean
from studio.graph.expressions import operations
from studio.graph.expressions.meter import Meter
from studio.graph.expressions.operations import FUNCTIONS, METHODS, excerpt, explain
from studio.graph.limits import MAX_EXPRESSION_LENGTH
from studio.graph.python.parsing import QUIET, parse_expression

CONSTANTS = {"true": True, "false": False, "null": None}

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operations.add,
    ast.Mult: operations.multiply,
    ast.Pow: operations.power,
    ast.Mod: operations.modulo,
    ast.BitOr: operations.union,
}
_HARMLESS = (
    *(ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Slice, ast.List, ast.Tuple, ast.Set),
    *(ast.JoinedStr, ast.boolop, ast.cmpop, ast.expr_context, ast.Not, ast.USub, ast.UAdd),
    *(ast.Sub, ast.Div, ast.FloorDiv, ast.BitAnd),
)
_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def _read(values: Mapping[str, Any], name: str) -> Any:
    try:
        return values[name]
    except KeyError:
        raise ExpressionError(f'"{name}" is not a channel.{did_you_mean(name, values)}') from None


def _spread(meter: Meter, value: Any) -> Any:
    return meter.made(list(value)) if isinstance(value, GeneratorType) else operations.itemised(meter, value)


_CALLABLE: tuple[Callable[..., Any], ...] = (
    *_OPERATORS.values(),
    *(operations.key, operations.formatted, operations.call_method, operations.call_function),
    *(Meter.made, Meter.whole, Meter.each, _read, _spread),
)
_GLOBALS: dict[str, Any] = {"__builtins__": {}, **{function.__name__: function for function in _CALLABLE}}


def _call(function: Callable[..., Any], *args: ast.expr | str | int) -> ast.Call:
    nodes = [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args]
    return ast.Call(ast.Name(function.__name__, ast.Load()), nodes, [])


def _metered(function: Callable[..., Any], *args: ast.expr | str | int) -> ast.Call:
    return _call(function, ast.Name("meter", ast.Load()), *args)


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.variables: list[tuple[str, bool]] = []  # in order, each with whether it is free
        self.bound: frozenset[str] = frozenset()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _HARMLESS):
            what = f"`{ast.unparse(node)}`" if isinstance(node, ast.expr) else "That operator"
            raise ExpressionError(f"{what} is not allowed in an expression. Use a Python function for it.")
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node if isinstance(node.value, str | int | float | None) else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.bound:
            self.variables.append((node.id, False))
            return ast.Name(f"each_{node.id}", node.ctx)
        if node.id in CONSTANTS:
            return ast.Constant(CONSTANTS[node.id])
        self.variables.append((node.id, True))
        return _call(_read, ast.Name("values", ast.Load()), node.id)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr.startswith("__"):
            raise ExpressionError(f'".{node.attr}" is not allowed. For a key, write ["{node.attr}"].')
        return _call(operations.key, self.visit(node.value), node.attr)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        item = ast.Subscript(self.visit(node.value), self.visit(node.slice), ast.Load())
        return _metered(Meter.made, item) if isinstance(node.slice, ast.Slice) else item

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        left, right = self.visit(node.left), self.visit(node.right)
        if operation := _OPERATORS.get(type(node.op)):
            return _metered(operation, left, right)
        return ast.BinOp(left, self.visit(node.op), right)

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        return ast.Starred(_metered(_spread, self.visit(node.value)), ast.Load())

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        keys = [key and self.visit(key) for key in node.keys]
        return _metered(Meter.made, ast.Dict(keys, [self.visit(value) for value in node.values]))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        spec = self.visit(node.format_spec) if node.format_spec else ""
        text = _metered(operations.formatted, self.visit(node.value), node.conversion, spec)
        return ast.FormattedValue(text, -1, None)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Name(id=name) if name in FUNCTIONS:
                call = _metered(operations.call_function, name)
            case ast.Attribute(attr=name, value=value) if name in METHODS:
                call = _metered(operations.call_method, self.visit(value), name)
            case ast.Name(id=name):
                raise ExpressionError(unknown_call(name, method=False))
            case ast.Attribute(attr=name):
                raise ExpressionError(unknown_call(name, method=True))
            case _:
                raise ExpressionError("Only built-in functions and methods can be called.")
        call.args += map(self.visit, node.args)
        orders = isinstance(node.func, ast.Name) and node.func.id in ("sorted", "min", "max")
        for option in node.keywords:
            call.keywords.append(
                ast.keyword(option.arg, self._option(option) if orders else self.visit(option.value))
            )
        return call

    def _option(self, option: ast.keyword) -> ast.expr:
        """Rewrites a keyword argument. Only in `key=len` or `key=lambda x: ...` is a function a value."""
        match option:
            case ast.keyword(arg="key", value=ast.Name(id=name)) if name in FUNCTIONS:
                return _lambda(
                    ["item"], _metered(operations.call_function, name, ast.Name("item", ast.Load()))
                )
            case ast.keyword(arg="key", value=ast.Lambda(args=ast.arguments(args=[item]), body=body)):
                outer = self.bound
                self.bound |= {item.arg}
                once = _metered(Meter.each, ast.Tuple([ast.Name("item", ast.Load())], ast.Load()))
                loop = ast.comprehension(ast.Name(f"each_{item.arg}", ast.Store()), once, [], 0)
                keys = ast.ListComp(self.visit(body), [loop])
                self.bound = outer
                return _lambda(["item"], keys)
        value: ast.expr = self.visit(option.value)
        return value

    def _comprehension(self, node: _Comprehension) -> ast.AST:
        outer = self.bound
        for loop in node.generators:
            parts = list(ast.walk(loop.target))
            if loop.is_async or not all(isinstance(p, ast.Name | ast.Tuple | ast.Store) for p in parts):
                raise ExpressionError("Only names may follow `for`.")
            loop.iter = _metered(Meter.each, self.visit(loop.iter))
            self.bound |= {part.id for part in parts if isinstance(part, ast.Name)}
            loop.target = self.visit(loop.target)
            loop.ifs = [self.visit(test) for test in loop.ifs]
        if isinstance(node, ast.DictComp):
            node.key = _metered(Meter.whole, self.visit(node.key))
            node.value = _metered(Meter.whole, self.visit(node.value))
        else:
            node.elt = _metered(Meter.whole, self.visit(node.elt))
        self.bound = outer
        return node

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _comprehension


def _lambda(names: list[str], body: ast.expr) -> ast.Lambda:
    parameters = [ast.arg(name) for name in names]
    return ast.Lambda(ast.arguments([], parameters, None, [], [], None, []), body)


def unknown_call(name: str, *, method: bool) -> str:
    if name in ("append", "extend", "insert", "pop", "remove", "clear", "update", "sort", "setdefault"):
        return f"{name}() would change a value in place. Build a new one, as in xs + [x]."
    hint = did_you_mean(name, METHODS if method else FUNCTIONS) or " Use a Python function for it."
    return f"{name}() cannot be called here.{hint}"


def parse(text: str) -> ast.expr:
    """The syntax tree of `text`. Brackets around it let it span lines."""
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise ExpressionError(f"It is longer than {MAX_EXPRESSION_LENGTH:,} characters.")
    if not text.strip():
        raise ExpressionError('It is empty. For empty text, write "" within it.')
    try:
        parse_expression(f"[\n{text}\n]")  # or `a) + (b` would pass
        return parse_expression(f"(\n{text}\n)")
    except SyntaxError as error:
        hint = (
            " Text needs quotes of its own, as in \"'some text'\"." if text.replace(" ", "").isalpha() else ""
        )
        cause = "invalid syntax" if "comma" in error.msg or "parenthesis" in error.msg else error.msg
        cause = cause if cause.endswith((".", "?")) else f"{cause}."
        raise ExpressionError(f"It is not a valid expression: {cause}{hint}") from None


class CompiledExpression:
    """A checked expression, to be called with the state. `names` are the channels that it reads."""

    def __init__(self, text: str) -> None:
        self.text = text
        rewriter = _Rewriter()
        try:
            if text.lstrip().startswith("{{"):
                raise ExpressionError("An expression needs no {{ }}: write the channel's name alone.")
            tree = ast.Expression(_lambda(["values", "meter"], rewriter.visit(parse(text))))
            code = compile(ast.fix_missing_locations(tree), QUIET, "eval")
        except (ExpressionError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ExpressionError(f"{excerpt(text)}: {explain(error)}") from None
        self._function = eval(code, _GLOBALS)
        self.variables = rewriter.variables
        self.names = frozenset(name for name, free in self.variables if free)

    def __call__(self, values: Mapping[str, Any]) -> Any:
        try:
            result = self._function(values, Meter())
            return list(result) if type(result) is GeneratorType else result
        except Exception as error:
            raise ExpressionError(f"{excerpt(self.text)}: {explain(error)}") from None


@lru_cache(maxsize=16_384)
def compile_expression(text: str) -> CompiledExpression:
    """Check and compile `text`, or raise `ExpressionError`."""
    return CompiledExpression(text)
