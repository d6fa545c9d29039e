"""The dialog in which a node's pinned output is written or edited."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from studio.engine.pins import NodeOutput, Way
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.kinds import FunctionNode, LlmNode
from studio.graph.mentions import channels_written
from studio.graph.model import Graph
from studio.web.debugger.state_form import OPEN_STATE, StateForm, changed_values
from studio.web.kit import Choice, IconButton, Text, fold, stack
from studio.web.kit.kept_text import Key, kept_texts
from studio.web.records.fields import field_for
from studio.web.values import ValueField, as_text

_ABOUT = "Runs from the editor skip the node, and write these values as if it had given them."
_GOTO = Channel(type="list", description='Nodes to go to instead of following its edges: ["name"]')
_REPLY = Channel(type="string", description="The reply, which is added to the conversation.")
_ADDED_TO: dict[str, Json] = {
    "append": ("any", "One item, which is added to the list."),
    "extend": ("list", "Items, which are added to the list."),
    "merge": ("object", "Keys, which are merged into the object."),
    "add": ("number", "A number, which is added to the total."),
}


def _written_to(channel: Channel | None, way: Way | None) -> Channel | None:
    """The type of what a node gives a channel, which is not always that of the channel's value."""
    reducer = way or (channel.effective_reducer if channel else "replace")
    if reducer == "replace":
        return channel
    if not isinstance(reducer, str):
        return Channel(description="It goes through the channel's reducer.")
    kind, hint = _ADDED_TO[reducer]
    if channel is not None and channel.type == "messages":
        return Channel(description='Added to the conversation: [{"role": "assistant", "content": "Hello"}]')
    return Channel(type=kind, description=hint)


def _ends_in_a_reply(messages: Json) -> bool:
    match messages:
        case [*_, {"role": "assistant", "content": str()}]:
            return True
    return False


class PinForm(StateForm[NodeOutput]):
    def __init__(
        self,
        title: str,
        graph: Graph,
        name: str,
        output: NodeOutput | None,
        use: Callable[[NodeOutput], Awaitable[object]],
        key: Key,
    ) -> None:
        super().__init__(f"Pinned output of {title}", "Pin", use, key)
        node, self._graph = graph.nodes[name], graph
        self._fields: dict[str, ValueField] = {}
        self._ways = dict(output.ways) if output else {}
        self._llm = node if isinstance(node, LlmNode) else LlmNode()
        self._turns: dict[str, list[Json]] = {}  # messages, of which only the last one's text has a field
        values = dict(output.updates) if output else dict.fromkeys(channels_written(node))
        talk = None if output and self._llm.messages in output.updates else self._llm.messages
        if talk and graph.state.get(talk, Channel()).effective_reducer in ("replace", "append"):
            self._ways[talk] = "extend"
        typed = [held[-1] for held in kept_texts().held if held[:-1] == (*key, "value")]
        self._unfilled = {*(() if output else values), *(each for each in typed if each not in values)}
        self._others: ValueField | None = None
        self._goto: ValueField | None = None
        with self.body:
            Text(_ABOUT, "s-muted s-wrap")
            self._list = stack("s-pin-fields")
            self._adding = Choice("Add a channel", {}, "", self._add_chosen)
            for channel, value in (dict.fromkeys(typed) | values).items():
                self._add(channel, value)
            self._offer_channels()
            if not graph.state:
                self._others = ValueField("Other channels", None, OPEN_STATE)
                self.kept.keep(self._others, "more")
            goto = output.goto if output else None
            if goto is not None or isinstance(node, FunctionNode):
                with fold("Jump", is_open=goto is not None):
                    self._goto = ValueField("Go to", goto, _GOTO)
                self.kept.keep(self._goto, "jump")
        if fields := self.fields():
            self.on("show", fields[0].focus, args=[])

    def fields(self) -> list[ValueField]:
        return list(self._fields.values())

    def values(self) -> NodeOutput:
        others = changed_values([], self._others)
        changed_values([*self._fields.values(), *filter(None, [self._goto])], None)  # each says its own fault
        updates = {
            name: value
            for name, field in self._fields.items()
            if (value := field.read()) is not None or field.changed or name not in self._unfilled
        }
        for name in updates.keys() & self._turns.keys():
            *earlier, reply = self._turns[name]
            updates[name] = [*earlier, {**reply, "content": updates[name] or ""}]
        goto = self._goto.read() if self._goto else None
        ways = {name: way for name, way in self._ways.items() if name in updates}
        return NodeOutput(updates | others, None if goto is None else [as_text(each) for each in goto], ways)

    def _add(self, name: str, value: Json) -> None:
        channel = _written_to(self._graph.state.get(name), self._ways.get(name))
        if name in self._unfilled and channel is not None and channel.type == "boolean":
            value = False  # as its switch shows
        is_talk = name == self._llm.messages and self._ways.get(name) != "replace"
        if is_talk and (value is None or _ends_in_a_reply(value)):
            self._turns[name] = value or [{"role": "assistant"}]
            channel, value = _REPLY, value and value[-1]["content"]
        schema = self._llm.schema_ if name == self._llm.into and isinstance(self._llm.schema_, dict) else None
        with self._list:
            field = self._fields[name] = field_for(name, value, channel, schema)
        with field.head:
            label = f"Write nothing to {as_text(name, 60)}"
            IconButton(label, "close", partial(self._remove, name)).classes("s-small")
        self.kept.keep(field)

    def _add_chosen(self, name: str) -> None:
        if name in self._graph.state and name not in self._fields:
            self._unfilled.add(name)
            self._add(name, None)
            self._fields[name].focus()
        self._offer_channels()

    def _remove(self, name: str) -> None:
        if field := self._fields.pop(name, None):
            field.delete()
        self._offer_channels()

    def _offer_channels(self) -> None:
        free = {name: as_text(name, 60) for name in self._graph.state if name not in self._fields}
        self._adding.set_options({"": "Add a channel…", **free})
        self._adding.value, self._adding.visible = "", bool(free)
