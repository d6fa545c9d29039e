"""Checks that the settings of a graph and its nodes name what exists, with types that fit."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from studio.errors import ExpressionError, Problem, StudioError, did_you_mean
from studio.graph.agent import Tool
from studio.graph.checks.agents import agent_problems
from studio.graph.checks.flow import MOST_HINTS
from studio.graph.checks.requests import request_problems
from studio.graph.checks.schemas import A_SCHEMA, schema_problems
from studio.graph.checks.waits import is_bare_date, wait_problems
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.templates import template_names, templates_in
from studio.graph.expressions.value_types import REDUCER_TYPES, accepted_by, fits, type_of, type_of_expression
from studio.graph.fields import END, START, Call, Role, roles_of
from studio.graph.file_values import is_file
from studio.graph.files.from_data import why_broken
from studio.graph.kinds import (
    ApprovalNode,
    BrokenNode,
    ExtractNode,
    HttpNode,
    LlmNode,
    LoopNode,
    MapNode,
    Node,
    SubgraphNode,
    WaitNode,
)
from studio.graph.model import Graph
from studio.graph.python.source import find_definition
from studio.graph.reply_schemas import reply_schema
from studio.graph.structure import Structure
from studio.graph.termination import Termination

_SCHEMA_KEYWORDS = frozenset(
    {
        "type",
        "properties",
        "required",
        "items",
        "enum",
        "const",
        "$ref",
        "anyOf",
        "oneOf",
        "allOf",
        "not",
        "if",
    }
)
_PRINTED = re.compile(r"\{\{-?\s*(\w+)\s*-?\}\}")
_SINGLE_BRACES = re.compile(r"(?<!\{)\{(\w+)\}(?!\})")
_SCOPED = {
    "error": '"error" is known only in the node that an error or timeout edge leads to.',
    "env": '"env" is known only in http nodes, so that secrets stay out of the state.',
}


class SettingsCheck:
    """Checks one graph's settings. Each problem is reported at the current `node` and `field`."""

    def __init__(self, graph: Graph, structure: Structure, agents: frozenset[str]) -> None:
        self.graph, self.structure, self.folder = graph, structure, graph.folder
        self.supplied = agents
        self.handlers = {edge.target for edge in graph.edges if edge.kind in ("error", "timeout")}
        self.items = {  # the names that a map gives its body, each with that map
            item: name
            for name, node in graph.nodes.items()
            if type(node) is MapNode
            for item in (node.as_, *(local for local in node.locals if local not in graph.state))
        }
        self.references: dict[str, str | None] = {}
        self.problems: list[Problem] = []
        self.node: str | None = None
        self.field = ""

    def report(self, message: str) -> None:
        self.problems.append(Problem(message, node=self.node, field=self.field))

    def hint(self, name: str, known: Iterable[str]) -> str:
        return did_you_mean(name, known) if len(self.problems) < MOST_HINTS else ""

    def run(self) -> list[Problem]:
        self.check_channels()
        self.check_agents()
        self.check_graph()
        for name, node in self.graph.nodes.items():
            self.node = name
            if type(node) is BrokenNode:
                self.problems += [replace(found, node=self.node, file=None) for found in why_broken(node)]
                continue
            for attribute, self.field, role in roles_of(type(node)):
                value = getattr(node, attribute)
                if attribute in node.needs and value in (None, ""):
                    self.report(f'It needs a value for "{self.field}".')
                elif type(node) is WaitNode and is_bare_date(value):
                    continue
                elif value is not None and not callable(value) and attribute != "locals":
                    self.check_field(role, value)
            if node.kind != "function":
                self.check_types(node)
        return self.problems

    def check_channels(self) -> None:
        for name, channel in self.graph.state.items():
            self.field, reducer = f"state.{name}", channel.effective_reducer
            what = f'The channel "{name}" has the type {channel.type}, but'
            if not fits(given := type_of(channel.default), channel.type):
                self.report(f"{what} its default has the type {given}.")
            needed = REDUCER_TYPES.get(reducer, "any") if isinstance(reducer, str) else "any"
            if not fits(needed, channel.type) or (needed, channel.type) == ("object", "file"):
                self.report(f"{what} the reducer {reducer} works on the type {needed}.")
            if channel.keep and not fits("list", channel.type):
                self.report(f'{what} "keep" works on lists.')
            if isinstance(reducer, Call):
                self.function(reducer.call)
            if channel.type == "file" and isinstance(channel.default, dict) and not is_file(channel.default):
                self.report(f"{what} its default is not a file.")
            if channel.schema_ is not None:
                self.function(channel.schema_)
                self.problems += schema_problems(name, channel)

    def check_agents(self) -> None:
        for name, agent in self.graph.agents.items():
            if name in self.supplied:
                continue
            self.field = f"agents.{name}"
            self.problems += agent_problems(name, agent, self.graph, self.items)
            for tool in agent.tools:
                self.function(tool.call if isinstance(tool, Tool) else tool)

    def check_graph(self) -> None:
        graph, self.field = self.graph, "output"
        if graph.output is not None:
            self.channel(graph.output)
        self.field = "termination"
        conditions: list[Termination] = [graph.termination] if graph.termination else []
        for condition in conditions:
            conditions += condition.any or condition.all or []
            self.function(condition.call)
            if condition.channel is not None:
                self.channel(condition.channel)
        lists = {"interrupt_before": graph.interrupt_before, "interrupt_after": graph.interrupt_after}
        groups = {f"groups.{name}": names for name, names in graph.groups.items()}
        for field, names in (lists | groups).items():
            for name in names:
                if name not in graph.nodes:
                    message = f'{field} names "{name}", which is not a node.{self.hint(name, graph.nodes)}'
                    self.problems.append(
                        Problem(message, "error" if field in lists else "warning", field=field)
                    )
        for title, note in graph.notes.items():
            if note.node is not None and note.node not in (*graph.nodes, START, END):
                hint = self.hint(note.node, graph.nodes)
                message = f'The note "{title}" is about "{note.node}", which is not a node.{hint}'
                self.problems.append(Problem(message, "warning", field=f"notes.{title}"))

    def check_field(self, role: Role, value: Any) -> None:
        if role in (Role.FUNCTION, Role.SCHEMA):
            self.function(value)
        elif role is Role.EXPRESSION:
            self.expression(value)
        elif role is Role.EXPRESSIONS:
            for expression in value:
                self.expression(expression)
        elif role is Role.TEMPLATE:
            for text in templates_in(value):
                self.template(text)
        elif role in (Role.READS, Role.WRITES, Role.OUTPUTS):
            for name in [value] if isinstance(value, str) else value:
                self.channel(name)
        elif role is Role.ASSIGNMENTS:
            for name, expression in value.items():
                self.channel(name)
                self.write(name, self.expression(expression))
        elif role is Role.INPUTS:
            for expression in value.values():
                self.expression(expression)
        elif role is Role.AGENT and value not in self.graph.agents and value not in self.supplied:
            hint = self.hint(value, [*self.graph.agents, *self.supplied]) or ' Declare it under "agents".'
            self.report(f'"{value}" is not an agent.{hint}')

    def check_types(self, node: Node) -> None:
        if isinstance(node, LlmNode):
            self.field = "into"
            self.write(node.into, "string" if reply_schema(self.graph, node) is None else "any")
            self.check_attachments(node)
            if isinstance(node.schema_, dict) and node.schema_ and _SCHEMA_KEYWORDS.isdisjoint(node.schema_):
                self.field = "schema"
                self.report(f"Any reply would fit its schema. Write a JSON Schema, as in {A_SCHEMA}.")
            self.field, channel = "messages", self.graph.state.get(node.messages or "")
            if channel and not fits("messages", channel.type):
                self.report(f'"{node.messages}" has the type {channel.type}. A conversation needs messages.')
        elif isinstance(node, HttpNode):
            self.problems += request_problems(self.node or "", node, self.graph.state)
        elif isinstance(node, ExtractNode):
            self.field = "file"
            self.needs_files(node.file)
            self.field = "pages"
            self.write(node.pages, "list")
            self.field = "into"
            self.write(node.into, "string")
            if not (node.into or node.pages):
                self.report('It needs a value for "into" or "pages".')
        elif isinstance(node, ApprovalNode):
            self.field = "into"
            self.write(node.into, "object")
        elif isinstance(node, WaitNode):
            self.problems += wait_problems(self.node or "", node)
            if isinstance(node.until, str) and not is_bare_date(node.until):
                self.field, given = "until", self.expression(node.until)
                if not (fits(given, "string") or fits(given, "number")):
                    self.report(f'"until" needs an ISO time or Unix seconds, but has the type {given}.')
        elif isinstance(node, MapNode):
            self.needs_type("over", node.over, "list")
        elif isinstance(node, LoopNode):
            self.needs_type("times", node.times, "integer")

    def check_attachments(self, node: LlmNode) -> None:
        self.field = "attach"
        for expression in node.attach:
            self.needs_files(expression)
        for field, text in (("prompt", node.prompt), ("context", node.context)):
            for name in _PRINTED.findall(text or ""):
                if (channel := self.graph.state.get(name)) and (
                    channel.type == "file" or channel.holds_files
                ):
                    message = (
                        f"{{{{ {name} }}}} puts a file's name in the text, and sends the file as well. "
                        f'Put {name} under "attach" to send it, or use an extract node for its text.'
                    )
                    self.problems.append(Problem(message, "warning", self.node, field))

    def needs_files(self, expression: object) -> None:
        if not fits(given := self.expression(expression), "file") and given != "list":
            self.report(f'"{self.field}" needs a file, but {expression} has the type {given}.')

    def needs_type(self, field: str, expression: object, wanted: str) -> None:
        self.field = field
        if not fits(given := self.expression(expression), wanted):
            self.report(f'"{field}" needs the type {wanted}, but has the type {given}.')

    def mapping(self, name: str, node: SubgraphNode, child: Graph) -> list[Problem]:
        """The problems of a subgraph node's inputs and outputs."""
        self.node, self.problems = name, []
        named = {"inputs": [*node.inputs], "outputs": [*node.outputs.values()], "shares": node.shares}
        for self.field, names in named.items():
            for theirs in names:
                if child.state and theirs not in child.state:
                    self.report(
                        f'"{theirs}" is not a channel of the subgraph.{self.hint(theirs, child.state)}'
                    )
        for shared in node.shares:
            if shared in node.inputs or shared in node.outputs:
                self.report(f'"{shared}" is shared, so it goes in and out already. Name it in one place.')
        self.field = "outputs"
        for ours, theirs in node.outputs.items():
            self.write(ours, child.state[theirs].type if theirs in child.state else "any")
        self.field = "inputs"
        for theirs, channel in child.state.items():
            if theirs in node.inputs:
                if not fits(given := self.expression(node.inputs[theirs]), channel.type):
                    self.report(f'The subgraph\'s "{theirs}" takes the type {channel.type}, not {given}.')
            elif channel.required and theirs not in node.shares:
                self.report(f'The subgraph requires "{theirs}". Add it to "inputs".')
        return self.problems

    def function(self, ref: object) -> None:
        if not isinstance(ref, str) or not ref:
            return
        if ref not in self.references:
            try:
                find_definition(ref, self.folder, self.graph.fence)
                self.references[ref] = None
            except StudioError as error:
                self.references[ref] = str(error)
        if message := self.references[ref]:
            self.report(message)

    def expression(self, value: object) -> str:
        """Check an expression, and give its type."""
        if isinstance(value, Call):
            self.function(value.call)
        elif isinstance(value, str):
            try:
                names = compile_expression(value).names
            except ExpressionError as error:
                self.report(str(error))
                return "any"
            for name in sorted(names):
                self.channel(name, read=True)
            if value.strip() in self.items:
                return "any"
        return type_of_expression(value, self.graph.state)

    def template(self, text: str) -> None:
        for name in _SINGLE_BRACES.findall(text):
            if name in self.graph.state or name in self.items:
                message = f"{{{name}}} is sent as it stands. For the value, write {{{{ {name} }}}}."
                self.problems.append(Problem(message, "warning", self.node, self.field))
        try:
            for name in sorted(template_names(text)):
                if not (name == "env" and isinstance(self.graph.nodes.get(self.node or ""), HttpNode)):
                    self.channel(name, read=True)
        except ExpressionError as error:
            self.report(str(error))

    def write(self, name: str | None, given: str) -> None:
        channel = self.graph.state.get(name or "")
        if channel and name not in self.items and not fits(given, wanted := accepted_by(channel)):
            self.report(f'"{name}" takes the type {wanted}, but is given the type {given}.')

    def channel(self, name: str, *, read: bool = False) -> None:
        if not self.graph.state or name in self.graph.state:
            return
        if self.node is not None:
            # A node with no path to it yet has no scope, so any scoped name is allowed.
            loose = self.node not in self.structure.reachable
            if read and name == "error" and (loose or self.node in self.handlers):
                return
            if name in self.items and (loose or self.is_item(name, self.node)):
                return
        if name in self.items:
            self.report(f'"{name}" is known only in the body of the map "{self.items[name]}".')
        elif read and name in _SCOPED:
            self.report(_SCOPED[name])
        else:
            hint = self.hint(name, self.graph.state) or ' Declare it under "state".'
            self.report(f'"{name}" is not a channel.{hint}')

    def is_item(self, name: str, node: str) -> bool:
        return any(name in (each.as_, *each.locals) for each in self.structure.maps_around(node))
