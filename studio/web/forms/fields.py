"""Chooses the input for a field of the graph model, from its role and its type alone.

So a new kind of node, or a new setting, gets its form without a line of code here.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from studio.graph.agent import Fallback, Tool
from studio.graph.fields import Call, Role, Settings
from studio.graph.termination import Termination
from studio.web.forms.agent_parts import FallbackInput, ToolInput
from studio.web.forms.inputs import (
    GroupInput,
    Input,
    ListInput,
    MappingInput,
    SelectInput,
    SwitchInput,
    TextInput,
    Words,
    name_input,
)
from studio.web.forms.schema import SchemaInput
from studio.web.forms.text_formats import EXPRESSION, NAME, NUMBER, PARAMETER, TEXT, VALUE
from studio.web.forms.variants import ConditionInput

_ACRONYMS = {"url": "URL", "json": "JSON", "api": "API"}
_PROSE = frozenset({"prompt", "context", "message", "instructions", "description"})


@dataclass(frozen=True)
class Completions:
    """The names that a form's inputs offer. Each is asked again whenever the graph changes."""

    channels: Words
    readable: Words  # the channels, and what else is in scope
    functions: Words
    agents: Words
    graphs: Words
    subgraph_channels: Words  # a subgraph's


def key_of(settings: type[Settings], name: str) -> str:
    return settings.model_fields[name].alias or name


def label_of(key: str) -> str:
    label = " ".join(_ACRONYMS.get(word, word) for word in key.split("_"))
    return label[0].upper() + label[1:]


def hint_of(field: FieldInfo) -> str:
    return (field.description or "").replace("`", "")


def input_for(settings: type[Settings], name: str, words: Completions, label: str = "") -> Input:
    field, key = settings.model_fields[name], key_of(settings, name)
    label = label or label_of(key)
    types = _alternatives(field.annotation)
    if role := settings.role(name):
        return _for_role(role, label, types, words, is_prose=key in _PROSE)
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    first = types[0]
    if get_origin(first) is Literal:
        options = {option: option for option in get_args(first)}
        if Call not in types:
            return SelectInput(label, lambda: options, str(default))
        return SelectInput(
            label, lambda: {"": "default"} | options | {ref: ref for ref in words.functions()}, "", EXPRESSION
        )
    if first is bool:
        return SwitchInput(label)
    if first in (int, float):
        return TextInput(label, NUMBER, default="" if default is None else f"{default:g}")
    if first is Termination:
        return ConditionInput(label, words.channels, words.functions)
    if isinstance(first, type) and issubclass(first, Settings):
        return _group(first, label, words)
    if get_origin(first) is dict:
        return MappingInput(label, name_input("name"), _value)
    if get_origin(first) is list:
        items = _alternatives(get_args(first)[0])
        if Tool in items:
            return ListInput(label, lambda item: ToolInput(item, words.functions, words.channels))
        if Fallback in items:
            usual = partial(input_for, Fallback, words=words)
            return ListInput(label, lambda item: FallbackInput(item, usual))
        return ListInput(label, name_input() if items[0] is str else _value, default)
    if key in _PROSE:
        return TextInput(label, TEXT, lines=2)
    return TextInput(label, NAME, default=default or "") if first is str else _value(label)


def _for_role(role: Role, label: str, types: list[Any], words: Completions, *, is_prose: bool) -> Input:
    origins = {get_origin(each) for each in types}
    channel = name_input("channel", words.channels)
    theirs = name_input("its channel", words.subgraph_channels)
    box = partial(TextInput, words=words.readable, lines=1)
    expression = partial(box, text_format=EXPRESSION, mode="word", placeholder="expression", mono=True)
    template = partial(box, mode="template", mono=not is_prose)
    match role:
        case Role.EXPRESSION:
            return expression(label)
        case Role.TEMPLATE if dict in origins:
            text_format = PARAMETER if get_args(types[0])[1] is Any else TEXT
            return MappingInput(
                label, name_input("name"), partial(template, text_format=text_format), blank=""
            )
        case Role.TEMPLATE if str not in types:
            return template(label, VALUE, lines=3, placeholder='{"text": "{{ channel }}"}')
        case Role.TEMPLATE if is_prose:
            return template(label, lines=3, placeholder="Text. {{ name }} inserts a channel.")
        case Role.TEMPLATE:
            return template(label)
        case Role.EXPRESSIONS:
            return ListInput(label, partial(expression, text_format=NAME))
        case Role.READS | Role.WRITES:
            return ListInput(label, channel) if list in origins else channel(label)
        case Role.ASSIGNMENTS:
            return MappingInput(label, channel, expression)
        case Role.INPUTS:
            return MappingInput(label, theirs, expression)
        case Role.OUTPUTS:
            return MappingInput(label, channel, theirs, blank="")
        case Role.SCHEMA:
            return SchemaInput(label)
        case Role.AGENT:
            return name_input("agent", words.agents)(label)
        case Role.FUNCTION:
            return name_input("file.py:function", words.functions)(label)
        case Role.GRAPH:
            return name_input("other.graph.yaml", words.graphs)(label)


def _group(settings: type[Settings], label: str, words: Completions) -> Input:
    fields = settings.model_fields
    parts = {
        name: (label_of(name), partial(input_for, settings, name, words, f"{label} {name}"))
        for name in fields
    }
    first = {name: 0 if field.is_required() else field.default for name, field in fields.items()}
    return GroupInput(label, parts, first)


def _value(label: str) -> Input:
    return TextInput(label, VALUE, placeholder="text or JSON", lines=1, mono=True)


def _alternatives(annotation: Any) -> list[Any]:
    """The members of a union, in order, without their marks."""
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [each for member in get_args(annotation) for each in _alternatives(member)]
    return [annotation]
