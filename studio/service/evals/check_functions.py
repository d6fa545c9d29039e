"""Calling a function that is a check. This runs in a worker, as a node of the checks graph.

Stored graphs name `run_check`, so it must keep its name and its module.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from inspect import Parameter, iscoroutine
from types import SimpleNamespace
from typing import Any, NoReturn

from studio.engine.background import wait_for
from studio.engine.values import thaw
from studio.errors import StudioError, did_you_mean
from studio.graph.fields import Json
from studio.graph.python.annotations import signature_of
from studio.graph.python.references import import_function
from studio.nodes.context import Context
from studio.service.evals.files.model import FACTS, PARAMETER_ADVICE
from studio.service.evals.verdicts import as_score


class BadParameter(StudioError):
    """A check's function has a parameter that nothing fills."""


class CaseView(SimpleNamespace):
    """All that a check may read, as `case.output` or `case["output"]`."""

    def __getitem__(self, name: str) -> Json:
        if name not in FACTS:
            raise BadParameter(f'A case has no "{name}". {PARAMETER_ADVICE}')
        return vars(self)[name]

    def get(self, name: str, default: Json = None) -> Json:
        return default if self[name] is None else self[name]

    def __getattr__(self, name: str) -> Json:
        raise AttributeError(f'A case has no "{name}". {PARAMETER_ADVICE}')


class _GuessedView(CaseView):
    """For a lone parameter that may mean the output, where `answer == "yes"` would quietly be false."""

    def _refuse(self, *_: object) -> NoReturn:
        raise BadParameter(
            f"Its parameter holds the whole case, but is used as one value. {PARAMETER_ADVICE}"
        )

    __eq__ = __ne__ = __len__ = __iter__ = __contains__ = __str__ = _refuse


def run_check(state: Mapping[str, Json], ctx: Context) -> dict[str, float]:
    """The function is imported only now, so that a file that cannot be imported fails no other check."""
    check = state["functions"][ctx.node]
    function = import_function(check["call"], ctx.folder)
    unnamed, named = _arguments(function, state, ctx)
    value = function(*unnamed, **named)
    return {check["into"]: as_score(wait_for(value) if iscoroutine(value) else value)}


def _arguments(
    function: Callable[..., Any], state: Mapping[str, Json], ctx: Context
) -> tuple[list[object], dict[str, object]]:
    """Each is the function's own copy."""
    parameters = signature_of(function).parameters
    required = [
        name
        for name, it in parameters.items()
        if it.default is it.empty and it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
    ]

    def argument(name: str) -> object:
        if name in FACTS:
            return thaw(state[name])
        if name == "case" or (required == [name] and parameters.keys().isdisjoint(FACTS)):
            view = CaseView if name == "case" else _GuessedView
            return view(**{each: thaw(state[each]) for each in FACTS})
        if name == "ctx":
            return ctx
        hint = did_you_mean(name, set(FACTS) - set(parameters))
        raise BadParameter(f'Nothing fills its parameter "{name}".{hint} {PARAMETER_ADVICE}')

    unnamed: list[object] = []
    named: dict[str, object] = {}
    for name, parameter in parameters.items():
        is_filled = name in (*required, *FACTS, "case", "ctx")
        if parameter.kind is Parameter.VAR_KEYWORD:
            named |= {each: thaw(state[each]) for each in FACTS if each not in parameters}
        elif parameter.kind is Parameter.POSITIONAL_ONLY:
            unnamed.append(argument(name) if is_filled else parameter.default)
        elif is_filled and parameter.kind is not Parameter.VAR_POSITIONAL:
            named[name] = argument(name)
    return unnamed, named
