"""Finds the channels that a node or an agent mentions, and renames them. Text is changed token by token."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from keyword import iskeyword
from typing import Any

from studio.errors import ExpressionError, InputError
from studio.graph.agent import Agent, Tool, ToolApproval
from studio.graph.expressions.compiler import CompiledExpression, compile_expression
from studio.graph.expressions.operations import excerpt
from studio.graph.expressions.templates import template_names, templates_in
from studio.graph.fields import Json, Role, roles_of
from studio.graph.kinds import Node

_PROBE = "studio_probe"
# How an approval's `when` reads a channel: state.name, state["name"] or state.get("name").
_OF_STATE = re.compile(r"""(?<![\w.'"])state(?:\.(\w+)\b(?!\()|(?:\[|\.get\()\s*['"]([^'"]+)['"])""")


def expressions_in(role: Role, value: Any) -> list[Any]:
    """The expressions in a setting."""
    if role in (Role.ASSIGNMENTS, Role.INPUTS):
        return list(value.values())
    return [value] if role is Role.EXPRESSION else value if role is Role.EXPRESSIONS else []


def channels_written(node: Node) -> list[str]:
    """The channels that a node's settings say it writes. A function's are known only when it runs."""
    names: list[str] = []
    for attribute, _, role in roles_of(type(node)):
        if role in (Role.WRITES, Role.ASSIGNMENTS, Role.OUTPUTS) and (value := getattr(node, attribute)):
            names += [value] if isinstance(value, str) else value
    return names


def channels_used(node: Node) -> list[str]:
    """Every name that a node's settings read or write."""
    return list(dict.fromkeys([*channels_written(node), *channels_read(node)]))


def channels_read(node: Node) -> list[str]:
    """Every name that a node's settings read."""
    names: list[str] = []
    for attribute, _, role in roles_of(type(node)):
        value = getattr(node, attribute)
        if role is Role.READS:
            names += value
        elif role is Role.TEMPLATE:
            for text in templates_in(value):
                with suppress(ExpressionError):
                    names += sorted(template_names(text))
        else:
            for text in expressions_in(role, value):
                with suppress(ExpressionError):
                    names += sorted(compile_expression(text).names) if isinstance(text, str) else []
    return list(dict.fromkeys(names))


def channels_of_approval(approval: ToolApproval) -> list[str]:
    read = [found[1] or found[2] for found in _OF_STATE.finditer(approval.when or "")]
    return list(dict.fromkeys([*approval.show, *read]))


def channels_of_agent(agent: Agent) -> list[str]:
    approvals = (tool.approval for tool in agent.tools if isinstance(tool, Tool))
    return [
        name for each in approvals if isinstance(each, ToolApproval) for name in channels_of_approval(each)
    ]


def rename_in_agent(agent: Agent, old: str, new: str) -> Agent:
    """The agent with the channel renamed in its tools' approvals; the same object if none mentions it."""

    def renamed(tool: Any) -> Any:
        approval = tool.approval if isinstance(tool, Tool) else None
        if not isinstance(approval, ToolApproval) or old not in channels_of_approval(approval):
            return tool
        read = f"state.{new}" if new.isidentifier() and not iskeyword(new) else f"state[{new!r}]"

        def follow(found: re.Match[str]) -> str:
            if found[2] == old:
                return f"{found[0][: found.start(2) - found.start() - 1]}{new!r}"
            return read if found[1] == old else found[0]

        changes = {
            "when": approval.when and _OF_STATE.sub(follow, approval.when),
            "show": [new if name == old else name for name in approval.show],
        }
        return tool.model_copy(update={"approval": approval.model_copy(update=changes)})

    if old not in channels_of_agent(agent):
        return agent
    return agent.model_copy(update={"tools": list(map(renamed, agent.tools))})


def rename_key(mapping: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if key == old else key: value for key, value in mapping.items()}


def rename_in_node(node: Node, old: str, new: str) -> Node:
    """The node with the channel renamed; the same object if it does not mention it."""
    changes = {}
    for attribute, _, role in roles_of(type(node)):
        value = renamed = getattr(node, attribute)
        if role is Role.EXPRESSION:
            renamed = rename_in_expression(value, old, new)
        elif role is Role.EXPRESSIONS:
            renamed = [rename_in_expression(item, old, new) for item in value]
        elif role is Role.TEMPLATE:
            renamed = _rename_in_templates(value, old, new)
        elif role in (Role.READS, Role.WRITES):
            names = [new if name == old else name for name in (value if isinstance(value, list) else [value])]
            renamed = names if isinstance(value, list) else names[0]
        if role in (Role.ASSIGNMENTS, Role.INPUTS):
            renamed = {key: rename_in_expression(item, old, new) for key, item in value.items()}
        if role in (Role.ASSIGNMENTS, Role.OUTPUTS):
            renamed = rename_key(renamed, old, new)
        if renamed != value:
            changes[attribute] = renamed
    return node.model_copy(update=changes) if changes else node


def _splice(text: str, spans: list[tuple[int, int]], word: str) -> str:
    for start, end in reversed(spans):
        text = text[:start] + word + text[end:]
    return text


def _rename(text: str, old: str, new: str, reads: Callable[[str], list[tuple[str, bool]]]) -> str:
    """Renames a free variable in an expression or a template.

    `reads` lists a text's variables in order, each with whether it is free there.
    Each occurrence of the word is replaced in turn, and the parser shows whether a free variable changed.
    That tells a channel from a key, a string, a filter or a loop's variable of the same spelling.
    """
    before = reads(text)
    if (old, True) not in before:
        return text
    spans = [found.span() for found in re.finditer(rf"(?<!\w){re.escape(old)}(?!\w)", text)]
    chosen = []
    for span in spans:
        probe = reads(_splice(text, [span], _PROBE))
        if any(name == _PROBE and was == (old, True) for (name, _), was in zip(probe, before, strict=False)):
            chosen.append(span)
    renamed = _splice(text, chosen, new)
    if reads(renamed) != [(new, True) if was == (old, True) else was for was in before]:
        advice = "Choose another name, of letters, digits and _."
        raise InputError(f'"{new}" could not be read as a channel in {excerpt(text)}. {advice}')
    return renamed


def _expression_variables(text: str) -> list[tuple[str, bool]]:
    try:
        return CompiledExpression(text).variables
    except ExpressionError:
        return []


def _template_variables(text: str) -> list[tuple[str, bool]]:
    from studio.graph.expressions.sandbox import variables_in

    return variables_in(text)


def rename_in_expression(text: Any, old: str, new: str) -> Any:
    return _rename(text, old, new, _expression_variables) if isinstance(text, str) and old in text else text


def _rename_in_templates(value: Json, old: str, new: str) -> Json:
    if isinstance(value, dict):
        return {
            _rename_in_templates(k, old, new): _rename_in_templates(v, old, new) for k, v in value.items()
        }
    if isinstance(value, list):
        return [_rename_in_templates(item, old, new) for item in value]
    return _rename(value, old, new, _template_variables) if isinstance(value, str) and old in value else value
