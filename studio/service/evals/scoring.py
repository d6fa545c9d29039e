"""The scores of one run of a case. No user code runs here: judges and functions have run in their thread."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from studio.agents.failures import UNFINISHED
from studio.errors import ExpressionError
from studio.graph.expressions.compiler import compile_expression
from studio.graph.fields import Json
from studio.runtime.reading import ThreadReader
from studio.service.evals.facts import Facts as Facts
from studio.service.evals.facts import facts_of as facts_of
from studio.service.evals.files.expectations import failing, reads_expected
from studio.service.evals.files.model import FACTS, Check, FunctionCheck, JudgeCheck
from studio.service.evals.judging import FUNCTION_SECONDS, error_channel, result_channel
from studio.service.evals.results import Score
from studio.service.evals.verdicts import NotAScore, as_score, verdict_in
from studio.service.typed_text import typed
from studio.store import ledger
from studio.store.database import Database

_OWN_ERRORS = ("NotAScore", "BadParameter", "GraphError")  # their messages need no type before them


def reads_of(checks: Mapping[str, Check]) -> set[str]:
    """Which facts the checks can read. What a function takes is not known without importing it."""
    reads = {"input", "expected", "output"}
    for check in checks.values():
        if isinstance(check, FunctionCheck):
            return set(FACTS)
        if isinstance(check, str):
            with suppress(ExpressionError):
                reads |= compile_expression(check).names
    return reads


def checked_in(database: Database, thread_id: str, checks: Mapping[str, Check]) -> dict[str, Json]:
    """The last state of the checks' thread. A judge's error has the `outcome` of its last request."""
    state = dict(ThreadReader(database).state(thread_id))
    for channel in map(error_channel, checks):
        if (error := state.get(channel)) and error["type"] == "ModelError":
            with database.read() as connection:
                outcomes = {each.node: each.outcome for each in ledger.entries(connection, thread_id)}
            state[channel] = {**error, "outcome": outcomes.get(error["node"])}
    return state


def scores(
    checks: Mapping[str, Check], facts: Facts | None, checked: Mapping[str, Json] | None, ending: str = ""
) -> dict[str, Score]:
    """A case that did not complete has no `facts`.

    `checked` is from `checked_in`, and `ending` says why the checks' thread ended early, if it did.
    """
    if facts is None:
        return dict.fromkeys(checks, Score(0, "not_run"))
    values = facts.values()
    return {
        name: _of_expression(check, values)
        if isinstance(check, str)
        else _of_node(name, check, checked or {}, ending)
        for name, check in checks.items()
    }


def _of_expression(text: str, values: Mapping[str, Json]) -> Score:
    try:
        expression = compile_expression(text)
    except ExpressionError as error:
        return Score(0, "error", str(error))
    try:
        value = as_score(expression(values))
    except (ExpressionError, NotAScore) as error:
        is_unpriced = values["cost"] is None and "cost" in expression.names
        advice = " The cost is unknown: give the agent a `price`." if is_unpriced else ""
        return Score(0, "error", f"{error}{advice}")
    return Score(value, reason=None if value else _wrong_type(text, values))


def _wrong_type(text: str, values: Mapping[str, Json]) -> str | None:
    """Says so if only the type of `expected` made a check fail, as with 3 and "3"."""
    given = values["expected"]
    other = typed(given, None) if isinstance(given, str) else json.dumps(given)
    if given is None or other == given or failing({"": text}, values, other) or not reads_expected(text):
        return None
    written = (
        f"{json.dumps(other)[:60]}, with quotes"
        if isinstance(other, str)
        else f"{given[:60]}, without quotes"
    )
    return f"It would pass if `expected` were {written}. In a CSV file, the output's type decides that."


def _of_node(name: str, check: JudgeCheck | FunctionCheck, checked: Mapping[str, Json], ending: str) -> Score:
    result, error = checked.get(result_channel(name)), checked.get(error_channel(name))
    if result is None and error is None:
        return Score(
            0,
            "error",
            f"The checks' thread ended before this one had a result: {ending or 'it was cut short.'}",
        )
    if isinstance(check, JudgeCheck):
        if error is None:
            return verdict_in(result)
        has_replied = error["type"] == "InvalidReply" or error.get("outcome") in UNFINISHED
        return Score(0, "no_verdict" if has_replied else "error", error["message"])
    if error is None:
        return Score(as_score(result))
    kind, message = error["type"], error["message"]
    if kind == "TimeoutError" and "ran past its timeout" in message:
        message = f"It gave no result within {FUNCTION_SECONDS} seconds."
    elif kind not in _OWN_ERRORS:
        message = f"{kind}: {message}" if message else kind
    return Score(0, "error", f"{check.call}: {message}")
