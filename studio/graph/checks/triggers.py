"""Checks of a graph's triggers: their kinds, schedules, names and expressions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from studio.errors import ExpressionError, InputError, Problem, did_you_mean
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.value_types import fits, type_of
from studio.graph.files.from_data import shown_path
from studio.graph.files.graph_file import SUFFIXES
from studio.graph.model import Graph
from studio.graph.triggers import VARIABLES, Trigger

_Findings = Iterator[tuple[str, str]]  # the setting, and what is wrong with it

_HOOK_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_HEADER = re.compile(r"""(?<![\w.])headers(?:\[|\.get\()\s*['"]([^'"]+)['"]""")
_OWN_SETTINGS = {"schedule": ("timezone",), "webhook": ("secret_env", "key")}


def trigger_problems(graph: Graph) -> list[Problem]:
    """Those of a trigger that is not enabled are warnings, so that it keeps nothing from running."""
    problems = [
        trigger_problem(graph, name, setting, message, is_error=trigger.enabled)
        for name, trigger in graph.triggers.items()
        for setting, message in (*_settings(trigger), *_input(trigger, graph))
    ]
    if graph.triggers and not (graph.file and graph.file.name.lower().endswith(SUFFIXES)):
        message = "Triggers fire only from a graph file. Save this graph as one, in the project's folder."
        problems.append(Problem(message, "warning", field="triggers"))
    return problems


def trigger_problem(graph: Graph, name: str, setting: str, message: str, *, is_error: bool) -> Problem:
    place = ["triggers", name, *filter(None, setting.split(".", 1))]
    return Problem(
        f'The trigger "{name}": {message}',
        "error" if is_error else "warning",
        field=".".join(place),
        file=shown_path(graph.file) if graph.lines.of else None,
        line=graph.lines.find(*place),
    )


def _settings(trigger: Trigger) -> _Findings:
    if bool(trigger.cron) == bool(trigger.webhook):
        both = "It is a schedule or a webhook, not both. Make two triggers."
        yield "", both if trigger.cron else 'It needs "cron" for a schedule, or "webhook" for a name.'
        return
    for kind, settings in _OWN_SETTINGS.items():
        for setting in settings:
            if kind != trigger.kind and getattr(trigger, setting) is not None:
                yield setting, f'"{setting}" is only for a {kind}. Remove it.'
    yield from _schedule(trigger) if trigger.kind == "schedule" else _webhook(trigger)


def _schedule(trigger: Trigger) -> _Findings:
    from studio.graph.schedules import Schedule, zone_of

    try:
        zone_of(trigger.timezone)
    except InputError as error:
        yield "timezone", str(error)
    try:
        Schedule(trigger.cron or "")
    except InputError as error:
        yield "cron", str(error)


def _webhook(trigger: Trigger) -> _Findings:
    if not _HOOK_NAME.fullmatch(trigger.webhook or ""):
        yield "webhook", 'Give the NAME of /hooks/NAME alone: up to 100 letters, digits, "-", "_" and ".".'
    if not trigger.secret_env:
        yield "secret_env", 'It needs "secret_env": the variable that holds the secret that senders prove.'
    elif not trigger.secret_variable:
        yield "secret_env", '"secret_env" takes the name of a variable. Put the secret itself in .env.'
    if trigger.key is not None:
        faults = list(_expression(trigger.key, trigger))
        if not faults and not compile_expression(trigger.key).names - {"time"}:
            faults.append("The key must come from the request, as in body.id.")
        yield from (("key", fault) for fault in faults)


def _input(trigger: Trigger, graph: Graph) -> _Findings:
    for name, value in trigger.input.items():
        setting, channel = f"input.{name}", graph.state.get(name)
        if graph.state and channel is None:
            hint = did_you_mean(name, graph.state) or ' Declare it under "state".'
            yield setting, f'"{name}" is not a channel.{hint}'
        if isinstance(value, str):
            yield from ((setting, fault) for fault in _expression(value, trigger))
        elif isinstance(value, dict) and value.keys() == {"call"}:
            yield setting, "Its input cannot call Python. Pass the value on, and call the function in a node."
        elif channel and not fits(given := type_of(value), channel.type):
            yield setting, f'"{name}" takes the type {channel.type}, but is given the type {given}.'
    for name, channel in graph.state.items():
        if channel.required and name not in trigger.input:
            yield "input", f'The graph requires "{name}". Add it to the trigger\'s input.'


def _expression(text: str, trigger: Trigger) -> Iterator[str]:
    try:
        names = compile_expression(text).names
    except ExpressionError as error:
        yield str(error)
        return
    known = VARIABLES[trigger.kind]
    for name in sorted(names.difference(known)):
        hint = did_you_mean(name, known) or f" Text needs quotes of its own, as in \"'{name}'\"."
        yield f'"{name}" is not known here: a {trigger.kind} has only {", ".join(known)}.{hint}'
    for header in _HEADER.findall(text):
        if header != header.lower():
            yield f'The names of headers are in lower case. Write "{header.lower()}".'
