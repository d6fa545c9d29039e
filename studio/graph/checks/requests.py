"""Checks of an `http` node's request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from studio.errors import ExpressionError, Problem
from studio.graph.channels import Channel
from studio.graph.expressions.value_types import type_of_expression
from studio.graph.kinds import HttpNode

_VALUE_OR_QUERY = re.compile(r"\{\{-?(.*?)-?\}\}|\?", re.DOTALL)
_HARMLESS = re.compile(r"\s*env\b|.*\|\s*(urlencode|int|float|round|length)\b", re.DOTALL)


def request_problems(name: str, node: HttpNode, state: Mapping[str, Channel]) -> Iterator[Problem]:
    bodies = {"json": node.json_, "form": node.form or None, "body": node.body}
    if len(given := [key for key, body in bodies.items() if body is not None]) > 1:
        message = f'A request has one body, but this has "{given[0]}" and "{given[1]}". Remove one.'
        yield Problem(message, node=name, field=given[1])
    elif given and given != ["json"] and node.method in ("GET", "HEAD"):
        message = f'Most servers ignore the body of a {node.method} request. Set "method", or use "query".'
        yield Problem(message, "warning", name, given[0])
    in_query = False
    for found in _VALUE_OR_QUERY.finditer(node.url or ""):
        if found[1] is None:
            in_query = True
        elif in_query and _may_need_encoding(found[1], state):
            message = (
                f"{found[0]} goes into the url as it is, so an & or a # in it would change the request. "
                'Put it under "query", which encodes it.'
            )
            yield Problem(message, "warning", name, "url")


def _may_need_encoding(expression: str, state: Mapping[str, Channel]) -> bool:
    with suppress(ExpressionError):
        if type_of_expression(expression.strip(), state) in ("number", "integer", "boolean"):
            return False
    return not _HARMLESS.match(expression)
