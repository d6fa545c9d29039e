"""Checks that a `wait` node says what it waits for, in one way and readably."""

from __future__ import annotations

import re
from collections.abc import Iterator

from studio.errors import InputError, Problem
from studio.graph.kinds import WaitNode
from studio.graph.times import moment_of, seconds_of

_SIGNAL = re.compile(r"\w[\w.:-]{0,99}")
_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?\s*")
_A_YEAR = 365 * 86_400


def is_bare_date(until: object) -> bool:
    """As an expression, 2030-10-10 would be a subtraction."""
    return isinstance(until, str) and _DATE.fullmatch(until) is not None


def wait_problems(name: str, node: WaitNode) -> Iterator[Problem]:
    def problem(field: str, message: str) -> Problem:
        return Problem(message, node=name, field=field)

    ways = {"for": node.for_, "until": node.until, "signal": node.signal}
    given = [field for field, value in ways.items() if value is not None]
    if not given:
        yield problem("for", 'It needs a value for "for", such as 15m or 2d, or else "until" or "signal".')
    elif len(given) > 1:
        advice = 'To limit the wait for a signal, use "timeout".' if "signal" in given else "Keep one."
        yield problem(given[1], f'It has both "{given[0]}" and "{given[1]}". {advice}')
    for field, value in (("into", node.into), ("timeout", node.timeout)):
        if value is not None and given and node.signal is None:
            yield problem(field, f'"{field}" goes with "signal" only. Remove it.')
    for field, length in (("for", node.for_), ("timeout", node.timeout)):
        try:
            if length is not None and not seconds_of(length, field) and field == "timeout":
                yield problem(field, '"timeout" must be more than 0. Remove it to wait for good.')
        except InputError as error:
            yield problem(field, str(error))
    if node.signal is not None and not _SIGNAL.fullmatch(node.signal):
        yield problem("signal", "A signal's name is up to 100 letters, digits and _ . : - as in order.paid.")
    if is_bare_date(node.until):
        yield problem("until", f'"until" is an expression, so a fixed time needs quotes: "\'{node.until}\'"')
    elif isinstance(node.until, int | float | list | dict):
        try:
            if moment_of(node.until)[0] < _A_YEAR:
                message = f'"until" is {node.until}, a moment long past. For a length of time, use "for".'
                yield Problem(message, "warning", name, "until")
        except InputError as error:
            yield problem("until", str(error))
