"""A node's settings, made from its kind's class."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from inspect import getdoc
from typing import Any, Literal

from studio.errors import ExpressionError, InputError
from studio.graph import edits
from studio.graph.expressions.value_types import type_of_expression
from studio.graph.fields import Json, Role
from studio.graph.files.to_data import settings_to_data
from studio.graph.kinds import KINDS, BrokenNode, ExtractNode, LlmNode, Node, SetNode, WorkNode
from studio.graph.mentions import channels_used, channels_written
from studio.web.editor.context import EditorContext, PartRef, names_in_use, scoped_names
from studio.web.editor.form import GeneralProblems, QuickActions, form, name_setting, setting
from studio.web.editor.large_editor import SeenBy, offer_large_editor
from studio.web.editor.node_agent import NodeAgent
from studio.web.editor.route_offers import route_offers
from studio.web.editor.subgraph_actions import file_actions
from studio.web.forms.control import Control
from studio.web.forms.fields import key_of
from studio.web.forms.inputs import SelectInput, SwitchInput, TextInput
from studio.web.forms.text_formats import VALUE
from studio.web.kit import Button, Text, fold, row, stack, toast
from studio.web.kit.buttons import Action

_HINTS = {
    "condition": "An expression over the channels, such as score >= 0.8.",
    "value": "An expression. The edge with that route is followed.",
    "over": "An expression that gives a list.",
    "choices": "Each is a button, and a route.",
}
_LONG_TEMPLATES = ("prompt", "context", "message", "body")
_ZEROS: dict[str, Json] = {"number": 0, "messages": []}


@dataclass(frozen=True)
class FormActions:
    """What a node's or a trigger's form asks of the page around it."""

    edit_agent: Callable[[str], object]
    edit_code: Callable[[str], object]
    write_function: Callable[[PartRef], object]
    open_subgraph: Callable[[str], object]
    seen_by: SeenBy
    pin_output: Callable[[], Callable[[tuple[str, ...]], object] | None]  # gives none if the page cannot pin
    try_trigger: Callable[[], Callable[[str], object] | None]  # likewise


class NodeForm:
    def __init__(self, context: EditorContext, part_ref: PartRef, actions: FormActions) -> None:
        self._context, self._part_ref, self._actions = context, part_ref, actions
        kind = type(context.graph.nodes[part_ref.name])
        with form(context):
            self.controls = [name_setting(context, part_ref)]
            if kind is BrokenNode:
                self._broken()
            else:
                self._settings(kind)
            keys = {key_of(kind, name) for name in kind.model_fields}
            problems = GeneralProblems(
                context, lambda problem: problem.node == part_ref.name and problem.field not in keys
            )
            problems.move(target_index=0)

    @property
    def _node(self) -> Node:
        return self._context.graph.nodes[self._part_ref.name]

    def _settings(self, kind: type[Node]) -> None:
        shared = (WorkNode if issubclass(kind, WorkNode) else Node).model_fields
        for name in kind.model_fields:
            if name not in shared:
                self._setting(kind, name)
        if rare := [name for name in shared if name not in Node.model_fields]:
            in_use = any(getattr(self._node, name) is not None for name in rare)
            with fold("Routing and retries", is_open=in_use):
                for name in rare:
                    self._setting(kind, name)
        graph = self._context.graph
        pauses = self._part_ref.name in (*graph.interrupt_before, *graph.interrupt_after)
        with fold("Interrupts", is_open=pauses), stack("s-tight"):
            self._interrupt("before")
            self._interrupt("after")
        if issubclass(kind, WorkNode) and (pin := self._actions.pin_output()):
            with fold("Pinned output"):
                Text(
                    "Have runs from the editor skip this node, and use an output that you give.",
                    "s-muted s-small",
                )
                with row():
                    Button(
                        "Write the output…",
                        lambda: pin((*self._context.within, self._part_ref.name)),
                        "push_pin",
                    )
        with fold("About", is_open=bool(self._node.description)):
            self._setting(kind, "description")
            self._kind(getdoc(kind) or "")

    def _setting(self, kind: type[Node], name: str) -> None:
        if kind.role(name) is Role.AGENT:
            NodeAgent(self._context, self._part_ref, self._actions.edit_agent)
            return
        control = setting(self._context, self._part_ref, kind, name, hint=_HINTS.get(name, ""))
        self.controls.append(control)
        if name in _LONG_TEMPLATES and kind.role(name) is Role.TEMPLATE:
            offer_large_editor(control, self._context, self._part_ref, name, self._actions.seen_by)
        if role := kind.role(name):
            with control.field:
                QuickActions(lambda: self._quick_actions(kind, name, role) if self._is_still(kind) else {})

    def _is_still(self, kind: type[Node]) -> bool:
        return type(self._context.part(self._part_ref)) is kind

    def _kind(self, hint: str = "") -> None:
        titles = {name: kind.title for name, kind in KINDS.items()}
        binding = self._context.bind(self._part_ref, "kind")
        Control(binding, "Kind", partial(SelectInput, options=lambda: titles), hint)

    def _interrupt(self, when: Literal["before", "after"]) -> None:
        binding = self._context.bind_custom(
            lambda: self._part_ref.name in getattr(self._context.graph, f"interrupt_{when}") or None,
            lambda is_on: edits.SetInterrupt(self._part_ref.name, when, bool(is_on)),
        )
        Control(binding, f"Wait for approval {when} it runs", SwitchInput)

    def _broken(self) -> None:
        def get() -> Json:
            node = self._context.part(self._part_ref)
            return node and settings_to_data(node)

        def edit(data: Json) -> edits.Edit:
            if not isinstance(data, dict):
                raise InputError('The settings are a JSON object, such as {"kind": "set"}.')
            return edits.UpdateNode(self._part_ref.name, dict.fromkeys(get() or ()) | data)

        Text("This node cannot be read. Its settings stay in the file until you change them.", "s-muted")
        self._kind()
        binding = self._context.bind_custom(get, edit)
        json_box = partial(TextInput, text_format=VALUE, lines=4, mono=True)
        Control(binding, "Settings", json_box, until_done=True)

    def _quick_actions(self, kind: type[Node], name: str, role: Role) -> dict[str, Action]:
        context, actions, value = self._context, self._actions, getattr(self._node, name)
        if role is Role.GRAPH:
            return file_actions(context, self._part_ref, actions.open_subgraph)
        if role is Role.FUNCTION and (not value or self._is_missing(key_of(kind, name), value)):
            return {"New function": partial(actions.write_function, self._part_ref)}
        if role is Role.SCHEMA and not isinstance(value, str):
            return route_offers(context, self._part_ref)
        ref = value if role in (Role.FUNCTION, Role.SCHEMA) else getattr(value, "call", None)
        if isinstance(ref, str):
            return {"Edit code": partial(actions.edit_code, ref)}
        only: dict[str, Any] = {name: value}
        alone = kind.model_construct(**only)
        # With open state any name may be read, so only writes are worth a button.
        names = channels_used(alone) if context.graph.state else channels_written(alone)
        scoped = scoped_names(context.graph)
        unknown = [each for each in names if each and each not in {*context.graph.state, *scoped}]
        return {f'Declare "{channel}"': partial(self._declare, channel) for channel in unknown[:4]}

    def _is_missing(self, key: str, ref: object) -> bool:
        here = (self._part_ref.name, key)
        return isinstance(ref, str) and any(
            (problem.node, problem.field) == here and "Python cannot read" not in problem.message
            for problem in self._context.problems
        )

    def _declare(self, channel: str) -> None:
        context, kind = self._context, self._type_of(channel)
        # The first channel closes the state, which would turn every other name in use into an error.
        others = (
            [] if context.graph.state else [name for name in names_in_use(context.graph) if name != channel]
        )
        first = edits.SetChannel(channel, {"type": kind, "default": _ZEROS.get(kind)})
        context.apply(edits.Batch([first, *map(edits.SetChannel, others)]))
        if others:
            toast(f"Also declared, since the graph uses them: {', '.join(others)}.")

    def _type_of(self, channel: str) -> str:
        match self._node:
            case LlmNode(messages=name) if name == channel:
                return "messages"
            case LlmNode(into=name, schema_=None) if name == channel:
                return "string"
            case LlmNode(attach=names) if channel in names:
                return "file"
            case ExtractNode(file=file, into=into, pages=pages):
                known = ((file, "file"), (into, "string"), (pages, "list"))
                return next((kind for name, kind in known if name == channel), "any")
            case SetNode(values=values) if channel in values:
                with suppress(ExpressionError):
                    kind = type_of_expression(values[channel], self._context.graph.state)
                    return "number" if kind == "integer" else kind
        return "any"
