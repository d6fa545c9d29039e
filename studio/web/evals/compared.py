"""The part of a run's output that its checks compare with `expected`, and where the two differ."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from studio.errors import ExpressionError
from studio.graph.expressions.compiler import compile_expression, parse
from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.service.evals.files import expectations
from studio.service.evals.files.fact_types import keys_of, reads
from studio.service.evals.results import CaseResult, CheckResult


class Mismatch(NamedTuple):
    place: str  # such as `lines 2 amount`, and empty for the whole value
    given: Json
    expected: Json


def reads_expected(check: CheckResult) -> bool:
    return check.kind == "expression" and expectations.reads_expected(check.rule)


def answer_of(run: CaseResult, checks: Sequence[CheckResult]) -> Json:
    """Its label, if `output.label == expected` is checked. Otherwise all of it."""
    if any(_names_channels(run, check) for check in checks):
        return {name: run.output[name] for name in run.expected}
    parts = {part for check in checks if reads_expected(check) for part in _parts_read(check.rule)}
    with suppress(ExpressionError):
        if len(parts) == 1:
            return compile_expression(parts.pop())({"output": run.output})
    return run.output


def mismatches(run: CaseResult, check: CheckResult) -> list[Mismatch]:
    """Empty unless the check says just that the output, or a part of it, equals `expected`."""
    if not reads_expected(check) or run.status != "completed" or run.expected is None:
        return []
    rule = ast.unparse(parse(check.rule.removeprefix(expectations.OPTIONAL)))
    equals = (rule in (f"{part} == expected", f"expected == {part}") for part in _parts_read(check.rule))
    if not (any(equals) or _names_channels(run, check)):
        return []
    return list(_apart(answer_of(run, [check]), run.expected, ""))


def _names_channels(run: CaseResult, check: CheckResult) -> bool:
    """Whether `expected` holds some of the channels of a graph whose output is its whole state."""
    is_state = isinstance(run.output, dict) and check.rule.endswith(expectations.SOME_CHANNELS)
    return is_state and isinstance(run.expected, dict) and run.expected.keys() <= run.output.keys()


def _apart(given: Json, expected: Json, place: str) -> Iterator[Mismatch]:
    if isinstance(given, dict) and isinstance(expected, dict) and not is_file(given):
        for key in expected | given:
            yield from _apart(given.get(key), expected.get(key), f"{place} {key}".lstrip())
    elif isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        for number, (one, other) in enumerate(zip(given, expected, strict=True), 1):
            yield from _apart(one, other, f"{place or 'item'} {number}")
    elif given != expected:
        yield Mismatch(place, given, expected)


@lru_cache(maxsize=256)
def _parts_read(rule: str) -> list[str]:
    return [ast.unparse(node) for node in reads(parse(rule)) if keys_of(node)[0] == "output"]
