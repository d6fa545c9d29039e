"""Where a person's message and files go in a graph's input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from studio.engine.parts import files_of, text_of
from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in
from studio.graph.kinds import LlmNode, SetNode
from studio.graph.mentions import channels_used, channels_written
from studio.graph.model import Graph
from studio.service.replies.conversation import conversation_of, opening
from studio.service.replies.inputs import inputs_of, written_in

_USUAL = ("message", "question", "task", "input", "prompt", "query", "request", "text", "topic")
_RULES = ("system", "developer")


@dataclass(frozen=True)
class Intake:
    """A graph takes a message in its `conversation`, or else in its channels for `text` and `files`."""

    graph: Graph
    conversation: str | None = None
    text: str | None = None
    files: str | None = None

    @classmethod
    def of(cls, graph: Graph) -> Intake:
        """Raises `InputError` if a message is not enough to start the graph."""
        if (conversation := conversation_of(graph)) is not None and not is_made_from_text(graph):
            intake = cls(graph, conversation)
        else:
            intake = cls(graph, None, _text_channel(graph), _file_channel(graph))
        if not (taken := {intake.conversation, intake.text, intake.files} - {None}):
            raise InputError(
                "This graph has no clear place for a message. Give it a channel of the type messages, "
                "or mark the one text channel that takes the message as required."
            )
        if lacking := [f'"{name}"' for name, it in graph.state.items() if it.required and name not in taken]:
            raise InputError(
                f"This graph requires {', '.join(lacking)}, which a message cannot give. "
                "Give each a default in the place of `required`."
            )
        return intake

    @property
    def takes_text(self) -> bool:
        return self.conversation is not None or self.text is not None

    @property
    def takes_files(self) -> bool:
        return self.conversation is not None or self.files is not None

    def values(self, messages: Sequence[Mapping[str, Json]], *, is_first: bool) -> dict[str, Json]:
        """The input of a turn. A graph without a conversation gets only the user's last message."""
        if self.conversation is not None:
            given = list(messages)
            if is_first:
                given = _opened(opening(self.graph.state[self.conversation]), given)
            return {self.conversation: given}
        content = next(each["content"] for each in reversed(messages) if each["role"] == "user")
        values: dict[str, Json] = {self.text: text_of(content)} if self.text else {}
        return values | self._attached(files_of(content))

    def said(self, values: Mapping[str, Json]) -> tuple[str, list[FileValue]]:
        """The text and the files of the message in a turn's input."""
        if self.conversation is None:
            return text_of(values.get(self.text or "")), list(files_in(values.get(self.files or "")))
        given = values.get(self.conversation)
        last = given[-1] if isinstance(given, list) and given else given
        content = last.get("content") if isinstance(last, dict) else last or None
        return text_of(content), files_of(content)

    def _attached(self, files: list[FileValue]) -> dict[str, Json]:
        if self.files is None:
            if files:
                raise InputError("This graph takes no files. Send the message without them.")
            return {}
        channel = self.graph.state[self.files]
        if not files and (channel.required or self.text is None):
            raise InputError("This graph works on a file. Attach one to the message.")
        if channel.holds_files:
            return {self.files: files}
        if len(files) > 1:
            raise InputError(f"This graph takes one file at a time, and the message has {len(files)}.")
        return {self.files: files[0] if files else channel.default}  # never the file of an earlier turn


def _opened(own: list[Json], given: list[Mapping[str, Json]]) -> list[Json]:
    """The graph's opening messages and then the given ones, with the system messages of both in front."""

    def rules(messages: Sequence[Json]) -> int:
        roles = (each.get("role") if isinstance(each, dict) else None for each in messages)
        return next((index for index, role in enumerate(roles) if role not in _RULES), len(messages))

    ours, theirs = rules(own), rules(given)
    return [*own[:ours], *given[:theirs], *own[ours:], *given[theirs:]]


def _text_channel(graph: Graph) -> str | None:
    def is_text(channel: Channel) -> bool:
        is_open = channel.type == "any" and channel.schema_ is None
        return channel.type == "string" or (is_open and isinstance(channel.default, str | None))

    texts = {name: it for name, it in inputs_of(graph).items() if is_text(it)}
    required, written = [name for name, it in texts.items() if it.required], written_in(graph)
    # Beside a file, a text channel is likely to be a setting or the file's text, unless its name says more.
    others = {} if _file_channel(graph) else texts
    texts = {name: it for name, it in texts.items() if name not in written} or others
    usual = [name for name in texts if name in _USUAL]
    alone = [name for name, it in texts.items() if it.type == "string" and name in others]
    names = required or usual or alone
    return names[0] if len(names) == 1 else None


def _file_channel(graph: Graph) -> str | None:
    files = {name: it for name, it in inputs_of(graph).items() if it.type == "file" or it.holds_files}
    names = [name for name, it in files.items() if it.required] or list(files)
    return names[0] if len(names) == 1 else None


def is_made_from_text(graph: Graph) -> bool:
    """Whether the graph makes its conversation from its text channel, as a debate does from its task."""
    conversation, text = conversation_of(graph), _text_channel(graph)
    return text in _USUAL and any(
        conversation in channels_written(node) and text in channels_used(node)
        for node in graph.nodes.values()
        if isinstance(node, SetNode | LlmNode)
    )
