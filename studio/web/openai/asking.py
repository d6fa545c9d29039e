"""Reading a request for a completion. What the graph decides, such as `temperature`, is passed over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from studio.engine.inline_files import Inline, Saver, inline_in
from studio.engine.parts import SILENT, TEXT, file_part, kind_of, text_part
from studio.graph.fields import Json
from studio.web.openai.errors import Refusal

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_RESULTS = ("tool", "function")  # of the client's own tools, which a graph knows nothing of


@dataclass(frozen=True)
class Message:
    role: str
    parts: list[str | Inline]

    def stored(self, files: Saver) -> dict[str, Json]:
        """As a conversation holds it, with its files in the store."""
        if len(texts := [part for part in self.parts if isinstance(part, str)]) == len(self.parts):
            return {"role": self.role, "content": "\n\n".join(texts)}
        parts = [text_part(it) if isinstance(it, str) else file_part(it.stored(files)) for it in self.parts]
        return {"role": self.role, "content": parts}


@dataclass(frozen=True)
class Asked:
    model: str
    messages: Sequence[Message]
    stream: bool
    with_usage: bool  # in a stream

    @classmethod
    def read(cls, body: dict[str, Json]) -> Asked:
        model, given, options = body.get("model"), body.get("messages"), body.get("stream_options")
        if not isinstance(model, str) or not model:
            raise _bad("model", "Give a graph's path. GET /v1/models lists them.")
        if not isinstance(given, list):
            raise _bad("messages", "Give a list of messages, each with a role and content.")
        if body.get("n") not in (None, 1):
            raise _bad("n", "A run gives one reply. Send a request for each.")
        if not isinstance(stream := body.get("stream"), bool | None):
            raise _bad("stream", "Give true or false.")
        messages = [_message(each, f"messages[{index}]") for index, each in enumerate(given)]
        if given and given[-1]["role"] == "user" and messages[-1] is None:
            raise _bad("messages", "The last message is empty. Write something, or attach a file.")
        with_usage = isinstance(options, dict) and bool(options.get("include_usage"))
        return cls(model, [each for each in messages if each is not None], bool(stream), with_usage)

    @property
    def new(self) -> list[Message]:
        """The user's messages that the assistant has not answered."""
        found: list[Message] = []
        for message in reversed(self.messages):
            if message.role == "assistant":
                break
            if message.role == "user":
                found.insert(0, message)
        return found


def _bad(param: str, advice: str) -> Refusal:
    return Refusal(400, f"{param}: {advice}", param=param)


def _message(given: Json, where: str) -> Message | None:
    """`None` if it says nothing to a graph, as with the client's own tool calls."""
    role = given.get("role") if isinstance(given, dict) else None
    if role in _RESULTS:
        return None
    if not isinstance(role, str) or role not in _ROLES:
        raise _bad(where, f"Give it one of the roles {', '.join(_ROLES)}.")
    if not isinstance(content := given.get("content"), str | list | None):
        raise _bad(f"{where}.content", "Give text, or a list of parts.")
    listed = content if isinstance(content, list) else [content or ""]
    parts = (_part(each, f"{where}.content[{index}]") for index, each in enumerate(listed))
    said = [part for part in parts if isinstance(part, Inline) or part.strip()]
    return Message(_ROLES[role], said) if said else None


def _part(given: Json, where: str) -> str | Inline:
    kind = kind_of(given)
    if isinstance(text := given.get("text") if kind in TEXT else given, str):
        return text
    if kind in (*SILENT, "refusal"):
        return ""
    try:
        if (inline := inline_in(given)) is not None:
            return inline
    except ValueError as error:
        raise _bad(where, f"The file cannot be read: {error}.") from None
    raise _bad(
        where, "Give text, or an image or a file as a data: URL. Addresses and file ids are not fetched."
    )
