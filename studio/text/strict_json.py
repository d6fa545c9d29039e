"""Reading JSON strictly: Python's own reader also accepts values that a thread's state cannot hold."""

from __future__ import annotations

import json
import math
from typing import Any, NoReturn

from studio.text.wording import quoted


def parse_json(text: str | bytes, *, unique_keys: bool = True) -> Any:
    """Parse JSON. Raises `ValueError`, also for `NaN`, infinity and, with `unique_keys`, a repeated key."""
    hook = _unique if unique_keys else None
    try:
        return json.loads(text, parse_constant=_refuse, parse_float=_finite, object_pairs_hook=hook)
    except RecursionError:
        raise ValueError("It is nested too deeply") from None


def _refuse(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _finite(written: str) -> float:
    return number if math.isfinite(number := float(written)) else _refuse(written[:40])


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value:
            raise ValueError(f"The key {quoted(key)} is there twice")
    return found
