"""The part of a run's output that its checks compare with `expected`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from studio.graph.expressions.compiler import parse
from studio.graph.fields import Json
from studio.service.evals.files import expectations
from studio.service.evals.files.fact_types import Keys, keys_of, reads
from studio.service.evals.results import CaseResult, CheckResult


def reads_expected(check: CheckResult) -> bool:
    return check.kind == "expression" and expectations.reads_expected(check.rule)


def answer_of(run: CaseResult, checks: Sequence[CheckResult]) -> Json:
    """Its label, if `output.label == expected` is checked. Otherwise all of it."""
    parts = {keys for check in checks if reads_expected(check) for keys in _parts_read(check.rule)}
    value = run.output
    with suppress(LookupError, TypeError):
        for key in parts.pop() if len(parts) == 1 else ():
            value = value[key]
        return value
    return run.output


@lru_cache(maxsize=256)
def _parts_read(rule: str) -> list[Keys]:
    return [keys[1:] for node in reads(parse(rule)) if (keys := keys_of(node))[0] == "output"]
