"""Reading an eval file's checks, with their judges and minimums."""

from __future__ import annotations

import ast
import re

from pydantic import ValidationError

from studio.errors import StudioError, did_you_mean
from studio.graph.agent import Agent, Tool
from studio.graph.checks.agents import agent_problems
from studio.graph.expressions.compiler import compile_expression, parse
from studio.graph.field_errors import messages_by_path
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.python.source import find_definition
from studio.service.evals.files.expectations import SOME_CHANNELS
from studio.service.evals.files.fact_types import type_in_check, unknown_keys
from studio.service.evals.files.model import FACTS, PARAMETER_ADVICE, Check, FunctionCheck, JudgeCheck
from studio.service.evals.files.source import Source

DEFAULT_CHECK = "expected"
_SHAPES = 'an expression, {judge: AGENT, rubric: TEXT} or {call: "checks.py:name"}'
_FACT_IN_BRACES = re.compile(r"\{\{\s*(input|expected|output|state)\b")


def default_rule(graph: Graph | None) -> str:
    """What a file with no checks is checked by."""
    if graph is not None and graph.output is None:
        return SOME_CHANNELS
    channel = graph.state.get(graph.output or "") if graph else None
    return (
        "output[-1].content == expected" if channel and channel.type == "messages" else "output == expected"
    )


def read_agents(source: Source) -> dict[str, Agent]:
    data = {"agents": source.section("agents", '{reviewer: {model: "PROVIDER:NAME"}}')}
    try:
        graph = Graph.model_validate({**data, "file": source.path, "fence": source.fence})
    except ValidationError as error:
        for place, message in messages_by_path(error, Graph, data).items():
            source.report(message, *place)
        return dict.fromkeys(data["agents"], Agent())
    for name, agent in graph.agents.items():
        for found in agent_problems(name, agent, graph, ()):
            source.report(found.message, "agents", name, severity=found.severity)
        for tool in agent.tools:
            if isinstance(call := tool.call if isinstance(tool, Tool) else tool, str):
                _check_function(source, call, "agents", name, "tools")
    return graph.agents


def read_checks(source: Source, graph: Graph | None, agents: dict[str, Agent]) -> dict[str, Check]:
    checks: dict[str, Check] = {}
    for name, given in source.section("checks", "{label: output.label == expected}").items():
        checks[name] = "false"  # so that its minimum is no further fault
        if not name.strip() or not name.isprintable():
            source.report("A check's name should be one line of text.", "checks", name)
        elif isinstance(given, str):
            checks[name] = given
            _check_expression(source, name, given, graph)
        elif isinstance(given, dict) and "call" in given:
            source.check_keys(given, ["call"], "checks", name)
            if _is_text(source, name, given, "call"):
                checks[name] = FunctionCheck(given["call"])
                definition = _check_function(source, given["call"], "checks", name, "call")
                for parameter, hint in _unfilled(definition):
                    message = f'Nothing fills the parameter "{parameter}" of {given["call"]}.{hint}'
                    source.report(f"{message} {PARAMETER_ADVICE}", "checks", name, "call")
        elif isinstance(given, dict) and not given.keys().isdisjoint(("judge", "rubric")):
            checks[name] = _judge(source, name, given, graph, agents)
        else:
            first = next(iter(given), "") if isinstance(given, dict) else ""
            hint = did_you_mean(first, ("judge", "rubric", "call"))
            source.report(f'The check "{name}" should be {_SHAPES}.{hint}', "checks", name)
    judges = {check.judge for check in checks.values() if isinstance(check, JudgeCheck)}
    for name in (agents.keys() - judges).intersection(graph.agents if graph else ()):
        message = f'No check has "{name}" as its judge. To change the graph\'s agent, write a variant.'
        source.report(message, "agents", name, severity="warning")
    return checks or {DEFAULT_CHECK: "false" if source.data.get("checks") else default_rule(graph)}


def _is_text(source: Source, name: str, given: dict[str, Json], key: str) -> bool:
    if not (is_text := isinstance(given.get(key), str) and bool(given[key].strip())):
        source.report(f'The check "{name}" needs text for "{key}".', "checks", name, key)
    return is_text


def _judge(
    source: Source, name: str, given: dict[str, Json], graph: Graph | None, agents: dict[str, Agent]
) -> JudgeCheck:
    for key in (key for key, value in given.items() if value is None and key not in ("judge", "rubric")):
        message = f'The rubric of "{name}" ends at the comma before "{key}". Put the rubric in quotes.'
        source.report(message, "checks", name, key)
    source.check_keys({k: v for k, v in given.items() if v is not None}, ["judge", "rubric"], "checks", name)
    if _is_text(source, name, given, "rubric") and _FACT_IN_BRACES.search(given["rubric"]):
        message = "A rubric is not a template. The judge is given the input, expected and output beside it."
        source.report(message, "checks", name, "rubric", severity="warning")
    known = [*agents, *(graph.agents if graph else ())]
    if _is_text(source, name, given, "judge") and given["judge"] not in known:
        hint = did_you_mean(given["judge"], known) or ' Declare it under "agents".'
        source.report(f'The judge "{given["judge"]}" is not an agent.{hint}', "checks", name, "judge")
    return JudgeCheck(str(given.get("judge")), str(given.get("rubric")))


def _check_function(source: Source, call: str, *place: str) -> ast.AST | None:
    try:
        return find_definition(call, source.folder, source.fence)
    except StudioError as error:
        source.report(str(error).replace("beside the graph", "beside the eval file"), *place)
        return None


def _unfilled(function: ast.AST | None) -> list[tuple[str, str]]:
    """The parameters that `run_check` would refuse, with hints. A decorator may fill any."""
    if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or function.decorator_list:
        return []
    given = function.args
    unnamed = [*given.posonlyargs, *given.args]
    required = unnamed[: len(unnamed) - len(given.defaults)]
    required += [it for it, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not default]
    left = set(FACTS).difference(it.arg for it in (*unnamed, *given.kwonlyargs))
    if len(required) == 1 and len(left) == len(FACTS):  # it gets the whole case
        return []
    return [(it.arg, did_you_mean(it.arg, left)) for it in required if it.arg not in (*FACTS, "case", "ctx")]


def _check_expression(source: Source, name: str, text: str, graph: Graph | None) -> None:
    try:
        names = compile_expression(text).names
    except StudioError as error:
        hint = f' For a function, write {{call: "{text}"}}.' if ".py:" in text else ""
        source.report(f'The check "{name}": {error}{hint}', "checks", name)
        return
    for unknown in sorted(names.difference(FACTS)):
        hint = did_you_mean(unknown, FACTS) or f" A check reads {', '.join(FACTS)}. Text needs quotes."
        if graph and unknown in graph.state:
            hint = f" For the channel, write state.{unknown}."
        source.report(f'The check "{name}" reads "{unknown}", which is not known.{hint}', "checks", name)
    for message, severity in unknown_keys(text, graph) if graph else ():
        source.report(f'The check "{name}" reads {message}', "checks", name, severity=severity)
    if graph and (kind := type_in_check(parse(text), graph)) in ("string", "list", "object"):
        message = f'The check "{name}" gives the type {kind}, which is no score. Compare it with something.'
        source.report(message, "checks", name, severity="warning")
    if not names:
        message = f'The check "{name}" reads nothing of the run, so all cases get the same score.'
        source.report(message, "checks", name, severity="warning")


def read_minimums(source: Source, checks: dict[str, Check]) -> dict[str, float]:
    if source.data.get("min") is None:
        return dict.fromkeys(checks, 1.0)
    minimums = {}
    for name, given in source.section("min", f"{{{next(iter(checks))}: 0.9}}").items():
        if name not in checks:
            hint = did_you_mean(name, checks) or f" The checks are {', '.join(checks)}."
            source.report(f'"min" names "{name}", which is not a check.{hint}', "min", name)
        elif type(given) not in (int, float) or not 0 <= given <= 1:
            source.report(f'The minimum of "{name}" should be a number from 0 to 1, as in 0.9.', "min", name)
        else:
            minimums[name] = float(given)
    if source.data["min"] == {}:
        source.report("No check has a minimum, so the eval cannot fail.", "min", severity="warning")
    return minimums
