"""Inputs for an agent's tools and fallbacks. Each is written in its short form while that says it all."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from studio.graph.fields import Json
from studio.web.forms.inputs import (
    Input,
    ListInput,
    MakeInput,
    MappingInput,
    SwitchInput,
    TextInput,
    Words,
    name_input,
)
from studio.web.forms.text_formats import NAME, NUMBER, VARIABLE
from studio.web.kit import Choice, Field, fold
from studio.web.kit.parts import unfold


def key_variable_input(label: str) -> Input:
    return TextInput(label, VARIABLE, default="The provider's usual one", mono=True)


class _Extras(Input):
    """Optional settings, folded away until one is used. `parts` gives each key its label and its input."""

    def __init__(self, title: str, label: str, parts: Mapping[str, tuple[str, MakeInput]]) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self._parts: dict[str, Input] = {}
        with self, fold(title) as self._fold:
            for key, (caption, make) in parts.items():
                with Field(caption) as self.fields[key]:
                    self._parts[key] = make(f"{label} {key}")

    def show(self, value: Json) -> None:
        for key, part in self._parts.items():
            part.show(value.get(key))
        if not value.keys().isdisjoint(self._parts):
            unfold(self._fold)

    def read(self) -> Json:
        shown = (key for key, field in self.fields.items() if field.visible)
        return {key: value for key in shown if (value := self._parts[key].read()) is not None}


class ToolInput(Input):
    def __init__(self, label: str, functions: Words, channels: Words) -> None:
        super().__init__()
        expression = partial(TextInput, text_format=NAME, lines=1, mono=True)
        header = partial(TextInput, placeholder="Bearer {{ env.TOKEN }}", lines=1, mono=True)
        rules: dict[str, tuple[str, MakeInput]] = {
            "when": ("Only when", partial(expression, placeholder="amount > 50")),
            "show": ("Channels to show", partial(ListInput, make=name_input("channel", channels))),
            "edit": ("Arguments to edit", partial(ListInput, make=name_input("argument"))),
        }
        limits: dict[str, tuple[str, MakeInput]] = {
            "headers": ("Headers", partial(MappingInput, key=name_input("name"), value=header, blank="")),
            "timeout": ("Seconds for each call", partial(TextInput, text_format=NUMBER)),
        }
        with self.classes("s-stack s-tight s-nested"):
            kinds = {"call": "Python function", "mcp": "MCP server"}
            self._kind = Choice(f"{label} source", kinds, "call", lambda _: self.changed())
            self._sources = {
                "call": name_input("tools.py:look_up", functions)(label),
                "mcp": name_input("A command or an address")(f"{label} server"),
            }
            self._approval = SwitchInput("A person approves each call")
            self._rules = _Extras("Approval rules", f"{label} approval", rules)
            self._limits = _Extras("More", label, limits)

    def show(self, value: Json) -> None:
        tool = value if isinstance(value, dict) else {"call": value}
        approval = tool.get("approval", False)
        self._kind.value = "mcp" if "mcp" in tool else "call"
        self._approval.show(approval is not False)
        self._rules.show(approval if isinstance(approval, dict) else {})
        self._limits.show(tool)
        for kind, source in self._sources.items():
            source.show(tool.get(kind))
        self._show_what_applies()

    def read(self) -> Json:
        kind = self._kind.value
        source, more = self._sources[kind].read(), self._limits.read()
        if self._approval.read():
            more = {"approval": self._rules.read() or True} | more
        return source if source is None or (kind == "call" and not more) else {kind: source} | more

    def changed(self, *, done: bool = True) -> None:
        self._show_what_applies()
        super().changed(done=done)

    def _show_what_applies(self) -> None:
        for kind, source in self._sources.items():
            source.visible = kind == self._kind.value
        self._rules.visible = bool(self._approval.read())
        self._limits.fields["headers"].visible = self._kind.value == "mcp"


class FallbackInput(Input):
    def __init__(self, label: str, usual_input: Callable[..., Input]) -> None:
        """`usual_input` builds the input of a fallback's setting, from its name and a label."""
        super().__init__()
        parts: dict[str, tuple[str, MakeInput]] = {
            "base_url": ("Base URL", lambda label: usual_input("base_url", label=label)),
            "api_key_env": ("Key variable", key_variable_input),
            "settings": ("Settings", lambda label: usual_input("settings", label=label)),
            "price": ("Price", lambda _: usual_input("price", label="Not from the price list")),
        }
        with self.classes("s-stack s-tight s-nested"):
            self._model = name_input("anthropic:claude-haiku-4-5")(label)
            self._more = _Extras("More", label, parts)

    def show(self, value: Json) -> None:
        fallback = value if isinstance(value, dict) else {"model": value}
        self._model.show(fallback.get("model"))
        self._more.show(fallback)

    def read(self) -> Json:
        model, more = self._model.read(), self._more.read()
        return {"model": model} | more if model and more else model
