"""Reading a score from what a check gave, and a verdict from what a judge said."""

from __future__ import annotations

import re
from contextlib import suppress
from decimal import Decimal
from numbers import Real

from studio.agents.exchange import as_text
from studio.agents.messages import read_json
from studio.agents.schemas import json_text
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.service.evals.results import Score

# The reason comes first, so that the model has given it before it decides.
SCHEMA = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "verdict": {"type": "string", "enum": ["pass", "fail"]}},
    "required": ["reason", "verdict"],
    "additionalProperties": False,
}

_WORDS = dict.fromkeys(("pass", "passed", "yes", "true"), 1.0) | dict.fromkeys(
    ("fail", "failed", "no", "false"), 0.0
)
_KEYS = ("verdict", "pass", "passed", "passes", "score")
# The word must stand alone: "No faults found" is not a no.
_SPOKEN = re.compile(
    r"(?:verdict: *)?(\w+)(?:$| *[.,:;!\n]| +[-\N{EN DASH}\N{EM DASH}] )\s*(.*)", re.DOTALL | re.IGNORECASE
)


class NotAScore(StudioError):
    """A check gave something other than a boolean or a number from 0 to 1."""


def as_score(value: object) -> float:
    if getattr(value, "shape", None) == () and hasattr(value, "item"):  # NumPy's booleans are not numbers
        value = value.item()
    if isinstance(value, Real | Decimal):
        with suppress(OverflowError, ValueError):
            if 0 <= (score := float(value)) <= 1:
                return score
    shown = repr(value)
    shown = shown if len(shown) <= 80 else f"{shown[:77]}..."
    raise NotAScore(f"It gave {shown}. A check must give true, false or a number from 0 to 1.")


def verdict_in(reply: Json) -> Score:
    """A model's reply fits `SCHEMA`. A stand-in's is text, as simple as `pass` or `no: too rude`."""
    said = reply
    if isinstance(reply, str):
        with suppress(ValueError):
            said = read_json(json_text(reply))
    if isinstance(said, str) and (spoken := _SPOKEN.fullmatch(said.strip())):
        said = {"verdict": spoken[1], "reason": spoken[2]}
    fields = said if isinstance(said, dict) else {"verdict": said}
    values = {_value(fields[key]) for key in _KEYS if key in fields}
    if len(values) != 1 or (value := values.pop()) is None:
        return Score(0, "no_verdict", f"The judge's reply holds no verdict: {as_text(reply)[:200]}")
    return Score(value, reason=as_text(fields["reason"]) if fields.get("reason") else None)


def _value(verdict: Json) -> float | None:
    if isinstance(verdict, str):
        return _WORDS.get(verdict.strip().lower())
    with suppress(NotAScore):
        return as_score(verdict)
    return None
