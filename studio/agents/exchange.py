"""The interface of every model: a request in, a response out.

Messages are the JSON objects of a `messages` channel. A tool call is `{id, name, arguments}`. A message's
content is text or a list of our own parts, and the bytes of its files are in the request's `attachments`.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from studio.engine.node_api import NodeAttempt
from studio.engine.records import Path
from studio.graph.fields import Json
from studio.graph.file_values import FileValue

Message = dict[str, Json]
OnText = Callable[[str], None]
OnWait = Callable[[dict[str, Json]], None]

PDF = "application/pdf"
NATIVE = "native"  # A message's key for `Response.native`; it never reaches the state.


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str | None
    parameters: dict[str, Json]


@dataclass(frozen=True)
class Attachment:
    """A file as a model gets it: as `text`, or else as the `data` of an image or a PDF."""

    file: FileValue
    text: str = field(default="", repr=False)
    data: bytes = field(default=b"", repr=False)
    media_type: str = ""
    pages: int = 0  # of a PDF
    tokens: int = 0  # an estimate, for `data`
    is_given: bool = False  # by someone other than a tool
    more: Sequence[Attachment] = ()  # an image's further pages


def key_of(file: FileValue) -> tuple[str, str]:
    return file["sha256"], file["name"]


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    instructions: str | None = None
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Json] | None = None
    turn: int = 0  # see `Model.turn`
    on_wait: OnWait | None = None  # told when the provider has been silent for long, and when that is over
    context: str = ""
    prefills: bool = False  # a last message of the assistant's is the beginning of the reply
    attachments: Mapping[tuple[str, str], Attachment] = field(default_factory=dict)  # by `key_of`

    def parts(self, message: Message) -> list[dict[str, Json]]:
        """A message's parts. A text file is a text, and any other file has its `attachment`."""
        if isinstance(message["content"], str):
            return [{"type": "text", "text": message["content"]}]
        parts = []
        for part in message["content"]:
            if part["type"] != "file":
                parts.append(part)
            elif (found := self.attachments[key_of(part["file"])]).text:
                parts.append({"type": "text", "text": found.text})
            else:
                parts += [{**part, "attachment": page} for page in (found, *found.more)]
        return parts

    @cached_property
    def _all_parts(self) -> list[dict[str, Json]]:
        return [part for each in self.messages if type(each["content"]) is list for part in self.parts(each)]

    @property
    def media(self) -> list[Attachment]:
        """The images and PDFs, each as often as it is sent."""
        return [part["attachment"] for part in self._all_parts if part["type"] == "file"]

    @property
    def links(self) -> list[str]:
        """The addresses of the images that the provider is to fetch."""
        return [part["image_url"]["url"] for part in self._all_parts if part["type"] == "image_url"]

    @property
    def characters(self) -> int:
        parts = (part for message in self.messages for part in self.parts(message))
        return len(self.system) + sum(len(part.get("text", "")) for part in parts)

    @property
    def new_from(self) -> int:
        """The number of messages up to the assistant's last."""
        start = len(self.messages)
        while start and self.messages[start - 1]["role"] != "assistant":
            start -= 1
        return start

    @property
    def prompt(self) -> str:
        """The messages after those, with each file by its name."""
        return "\n\n".join(_outline(it["content"]) for it in self.messages[self.new_from :])

    @property
    def system(self) -> str:
        return "\n\n".join(filter(None, (self.instructions, self.context)))


def _outline(content: Json) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(
        part.get("text") or f"[{part['file']['name'] if 'file' in part else part['image_url']['url']}]"
        for part in content
    )


@dataclass(frozen=True)
class Identity:
    """What decides a model's reply, beside the request. `recordings.recording.Asked` has the same fields."""

    parts: Mapping[str, Json]
    shown: Mapping[str, Json]
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # those read from and written to the cache included
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    tier: str | None = None  # that served the request, unless it is the standard one
    billed: Decimal | None = None  # US dollars, if the provider said

    @property
    def tokens(self) -> dict[str, int]:
        return {name: count for name, count in vars(self).items() if name.endswith("_tokens")}


@dataclass(frozen=True)
class Response:
    text: str
    usage: Usage | None  # None if the provider reported none
    tool_calls: list[Message] = field(default_factory=list)
    native: Json = None  # signed reasoning, which the provider wants back along with the tools' results


class Model(ABC):
    provider: str
    name: str

    @abstractmethod
    async def ask(self, request: Request, on_text: OnText) -> Response:
        """Make exactly one request. Raises `ModelError` if it went out, `AgentError` if it could not."""

    @abstractmethod
    def cost(self, usage: Usage) -> Decimal | None:
        """US dollars, or `None` if the model's price is unknown."""

    @abstractmethod
    def identity(self, request: Request, path: Path) -> Identity:
        """It needs no key, and loads no SDK. `path` is that of the node that asks."""

    async def prepare(self) -> None:  # noqa: B027
        """Do what can fail or take long before a request goes out, such as finding the key."""

    def place(self) -> AbstractAsyncContextManager[None]:
        """Wait until the process has room for a request, and keep that room. `ask` belongs inside."""
        return nullcontext()

    @contextmanager
    def turn(self, attempt: NodeAttempt) -> Iterator[int]:
        """Number a request, until its response is recorded. Only a scripted model needs the number."""
        yield 0


def as_text(value: Json) -> str:
    """Text as it is; anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
