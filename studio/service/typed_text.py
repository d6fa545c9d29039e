"""Converting text, from `--set` or a spreadsheet's cell, to a value of a channel's type."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from decimal import Decimal

from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.expressions.value_types import type_of
from studio.graph.fields import Json
from studio.text.strict_json import parse_json
from studio.text.wording import quoted

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
# Spreadsheets save a boolean in their own language.
_TRUE = re.compile("true|yes|y|on|1|wahr|vrai|verdadero|verdadeiro|vero|waar|sant|sand|prawda", re.IGNORECASE)
_FALSE = re.compile("false|no|n|off|0|falsch|faux|falso|onwaar|falskt|falsk|usann|fałsz", re.IGNORECASE)
_EXAMPLES = {"list": 'a list in JSON, such as ["a", "b"]', "object": 'an object in JSON, such as {"a": 1}'}


def plain_number(text: str) -> Decimal:
    if not _NUMBER.fullmatch(text.strip()):
        raise InputError(f"{quoted(text)} is not a number, such as 2 or 0.5.")
    return Decimal(text.strip())


def type_wanted(channel: Channel | None) -> str:
    """The type to read a channel's value as. An untyped channel whose default is text counts as text."""
    if channel is None:
        return "any"
    if channel.type != "any":
        return channel.type
    return "string" if isinstance(channel.default, str) else "any"


def typed(text: str, channel: Channel | None, number: Callable[[str], Decimal] | None = None) -> Json:
    """Convert text to the channel's type. With no type, it is parsed as JSON if possible, or kept as text."""
    wanted = type_wanted(channel)
    if wanted == "string":
        return text
    if wanted in ("number", "integer"):
        return _number(text, (number or plain_number)(text), wanted)
    if wanted == "boolean":
        is_true = bool(_TRUE.fullmatch(text.strip()))
        if not is_true and not _FALSE.fullmatch(text.strip()):
            raise InputError(f"{quoted(text)} is neither true nor false.")
        return is_true
    fault = ""
    try:
        value = parse_json(text)
    except ValueError as error:
        value = text
        if text.lstrip().startswith(("{", "[")):
            fault = f" {str(error).partition('; use sys.')[0].rstrip('.')}."
    if wanted == "messages" and not isinstance(value, list):
        return [value if isinstance(value, dict) else {"role": "user", "content": text}]
    if wanted in _EXAMPLES and type_of(value) != wanted:
        raise InputError(f"{quoted(text)} is not {_EXAMPLES[wanted]}.{fault}")
    return value


def _number(text: str, amount: Decimal, wanted: str) -> float:
    if not math.isfinite(float(amount)):
        raise InputError(f"{quoted(text)} is too large a number.")
    if amount == amount.to_integral_value():
        return int(amount)
    if wanted == "integer":
        raise InputError(f"{quoted(text)} is not a whole number.")
    return float(amount)
