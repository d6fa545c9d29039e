"""The input and the key that a trigger makes of a time or a request."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass

from studio.errors import ExpressionError, InputError
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.operations import excerpt
from studio.graph.fields import Json
from studio.graph.triggers import Trigger
from studio.secrets import in_brief, redact_json

_DELIVERY_IDS = ("webhook-id", "svix-id", "x-github-delivery", "idempotency-key")


@dataclass(frozen=True)
class Sample:
    """What a trigger would start a thread with."""

    input: dict[str, Json]
    key: str | None = None


def input_of(trigger: Trigger, variables: Mapping[str, Json]) -> dict[str, Json]:
    """Raises `InputError`."""
    return {
        name: _value(given, variables, f'The input "{name}"') if isinstance(given, str) else given
        for name, given in trigger.input.items()
    }


def key_of(trigger: Trigger, variables: Mapping[str, Json]) -> str | None:
    """A request's key as text, so that 7 and "7" are one. `None` if every delivery starts a thread."""
    if trigger.key is None:
        return next(filter(None, map(variables["headers"].get, _DELIVERY_IDS)), None)
    key = _value(trigger.key, variables, "The key")
    parts = key if isinstance(key, list) else [key]
    if not parts or not all(type(part) in (str, int, float) and str(part).strip() for part in parts):
        raise InputError(
            f"The key {excerpt(trigger.key)} is {in_brief(key)}, which cannot tell one event from another. "
            "It must be text, a number or a list of them."
        )
    return json.dumps(list(map(str, key))) if isinstance(key, list) else str(key)


def _value(expression: str, variables: Mapping[str, Json], what: str) -> Json:
    try:
        return redact_json(compile_expression(expression)(variables))
    except ExpressionError as error:
        raise InputError(f"{what} cannot be worked out. {error}") from None
    except RecursionError:
        raise InputError(f"{what} is nested too deeply.") from None
