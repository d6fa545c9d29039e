"""The interface of every model: a request in, a response out.

Messages are the JSON objects of a `messages` channel. A tool call is `{id, name, arguments}`.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from decimal import Decimal

from studio.engine.node_api import NodeAttempt
from studio.graph.fields import Json

Message = dict[str, Json]
OnText = Callable[[str], None]
OnWait = Callable[[dict[str, Json]], None]

NATIVE = "native"  # A message's key for `Response.native`; it never reaches the state.


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str | None
    parameters: dict[str, Json]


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

    @property
    def system(self) -> str:
        return "\n\n".join(filter(None, (self.instructions, self.context)))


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
