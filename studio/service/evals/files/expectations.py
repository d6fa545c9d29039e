"""How an eval's checks read `expected`: the type that it must have, and the value that a run would meet."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from studio.errors import ExpressionError, InputError
from studio.graph.expressions.compiler import compile_expression, parse
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.graph.model import Graph
from studio.service.evals.files.fact_types import Keys, keys_of, reads, type_in_check
from studio.service.evals.files.model import Check
from studio.service.evals.steady import steady

SOME_CHANNELS = "len(expected) > 0 and all(state[name] == expected[name] for name in expected)"
OPTIONAL = "expected == null or "
_OF_THE_RUN = ("output", "state", "path", "cost", "seconds")
_TEXT_METHODS = ("lower", "upper", "strip", "casefold", "split", "title", "replace")


@dataclass(frozen=True)
class _Use:
    keys: Keys  # within `expected`
    parent: ast.AST
    node: ast.AST
    others: list[ast.AST]  # what it may stand for, likeliest first

    @property
    def is_collection(self) -> bool:
        if isinstance(self.parent, ast.Compare):
            return isinstance(self.parent.ops[0], ast.In | ast.NotIn) and self.parent.left is not self.node
        return isinstance(self.parent, ast.comprehension)


def reads_expected(check: Check) -> bool:
    with suppress(ExpressionError):
        return isinstance(check, str) and "expected" in compile_expression(check).names
    return False


def needs_expected(check: Check) -> bool:
    """Whether a check reads `expected` without allowing for a case that has none."""
    return reads_expected(check) and not any(word in str(check) for word in ("null", "None", "not expected"))


def _uses(checks: Mapping[str, Check]) -> Iterator[_Use]:
    for text in filter(reads_expected, checks.values()):
        tree = ast.Expression(parse(str(text)))
        parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        for node in reads(tree):
            if keys_of(node)[0] == "expected":
                around = node
                while not isinstance(around, ast.Compare | ast.Expression):
                    around = parents[around]
                sides = [around.left, *around.comparators] if isinstance(around, ast.Compare) else []
                others = [each for each in (*sides, *reads(around)) if _is_of_the_run(each)]
                yield _Use(keys_of(node)[1:], parents[node], node, others)


def _is_of_the_run(node: ast.AST) -> bool:
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return "expected" not in names and not names.isdisjoint(_OF_THE_RUN)


def type_expected(graph: Graph, checks: Mapping[str, Check]) -> str:
    """The type that the checks take `expected` for, or `any` if they do not tell or do not agree."""
    if any(str(check).endswith(SOME_CHANNELS) for check in checks.values()):
        return "object"
    found = {_type_in(use, graph).replace("integer", "number") for use in _uses(checks)} - {"any"}
    return found.pop() if len(found) == 1 else "any"


def _type_in(use: _Use, graph: Graph) -> str:
    if use.keys:
        return "object" if isinstance(use.keys[0], str) else "any"
    match use.parent:
        case ast.Attribute(attr=method) if method in _TEXT_METHODS:
            return "string"
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith")):
            return "string"
        case ast.BinOp(op=ast.Sub() | ast.Div()):
            return "number"
        case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[right]):
            return "string" if left is use.node and type_in_check(right, graph) == "string" else "any"
        case ast.Compare(left=left, comparators=[right]):
            return type_in_check(right if left is use.node else left, graph)
    return "any"


def failing(checks: Mapping[str, Check], facts: Mapping[str, Json], expected: Json) -> list[str]:
    """Of the expressions that read `expected`, those that a run with these facts does not pass."""
    failed = []
    for name, check in checks.items():
        if reads_expected(check):
            results = _evaluated(str(check), {**facts, "expected": expected})
            failed += [] if results == [1] else [name]
    return failed


def _evaluated(text: str, facts: Mapping[str, Json]) -> list[Json]:
    with suppress(ExpressionError):
        return [compile_expression(text)(facts)]
    return []


def expected_for(checks: Mapping[str, Check], facts: Mapping[str, Json]) -> Json:
    """An `expected` that a run with these facts meets: its label, if `output.label == expected` is checked.

    Raises `InputError` if none is found, or if it would hold ids or times that no other run will have.
    """
    for value in _candidates(checks, facts):
        if _is_steady_json(value) and not failing(checks, facts, value):
            return value
    if not _is_steady_json(facts["output"]):
        raise InputError("Its output has ids or times that differ in every run, so check only a part of it.")
    raise InputError('No part of its output is an "expected" that passes the checks.')


def _is_steady_json(value: Json) -> bool:
    return not isinstance(value, set | frozenset | tuple) and same(steady(value), value)


def _candidates(checks: Mapping[str, Check], facts: Mapping[str, Json]) -> Iterator[Json]:
    if any(str(check).endswith(SOME_CHANNELS) for check in checks.values()):
        given, state = facts["input"], facts["state"]
        changed = {name: it for name, it in state.items() if it is not None and not same(given.get(name), it)}
        yield {name: value for name, value in changed.items() if _is_steady_json(value)}
    parts: dict[str | int, Json] = {}
    for use in _uses(checks):
        values = [value for other in use.others for value in _evaluated(ast.unparse(other), facts)]
        if use.is_collection:
            values = [value if isinstance(value, list) else [value] for value in values]
        if not use.keys:
            yield from values
        elif values:
            inner = parts
            for key in use.keys[:-1]:
                inner = found if isinstance(found := inner.setdefault(key, {}), dict) else {}
            inner.setdefault(use.keys[-1], values[0])
    if parts:
        yield parts
    yield facts["output"]
