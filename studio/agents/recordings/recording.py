"""A request as it is looked up, and its recording, which is one line of a recordings file."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from typing import Literal, NotRequired

from pydantic import BaseModel, Field, TypeAdapter, model_validator
from typing_extensions import TypedDict

from studio.agents.exchange import NATIVE
from studio.graph.fields import Json

Kind = Literal["model", "tool", "http", "tool_list"]
# A lasting failure is reused, and a passing one if the graph deals with it. A doubtful one, as when a tool
# raises or a server cannot be reached, is replayed only offline.
Failure = Literal["lasting", "passing", "doubtful"]


def digest_of(value: Json, length: int = 32, steadied: Callable[[str], str] = str) -> str:
    """The order of keys counts, since a model reads them in that order."""
    text = steadied(json.dumps(value, separators=(",", ":"), default=repr))
    return sha256(text.encode()).hexdigest()[:length]


def check_of(value: Json) -> str:
    """Tells that a variable has changed. It is too short to give the value away."""
    return digest_of(value, 4)


@dataclass(frozen=True)
class Asked:
    """A request. It is the same as another if all its `parts` are."""

    kind: Kind
    name: str  # of the agent, the tool or the server, or the method
    parts: Mapping[str, Json]
    shown: Mapping[str, Json] = field(default_factory=dict)  # some of the parts, for people
    bulky: Mapping[str, Json] = field(default_factory=dict)  # more of them, which the journal need not repeat
    environment: Mapping[str, str] = field(default_factory=dict)  # by `check_of`. Offline, none counts.
    steadied: Callable[[str], str] = str  # takes out of a part's JSON what is new in every run

    @cached_property
    def _digests(self) -> dict[str, str]:
        given = {name: part for name, part in self.parts.items() if part not in (None, "", [])}
        return {name: digest_of(part, steadied=self.steadied) for name, part in given.items()}

    @cached_property
    def digest(self) -> str:
        return digest_of([self.kind, self._digests])

    @property
    def part_digests(self) -> dict[str, str]:
        return {name: digest[:8] for name, digest in self._digests.items()}


class Usage(BaseModel, defer_build=True):
    """What a model's reply first took."""

    provider: str
    model: str
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: str | None = Field(None, pattern=r"^\d+(\.\d+)?$")  # US dollars


class _ToolCall(TypedDict):
    id: str
    name: str
    arguments: Json


class _Message(TypedDict):
    content: str
    tool_calls: NotRequired[list[_ToolCall]]


class _Refusal(TypedDict):
    message: str
    details: dict[str, Json]


class ListedTool(TypedDict):
    name: str
    description: str | None
    parameters: dict[str, Json]


# People mend replies by hand.
_REPLIES: dict[str, Json] = {"model": _Message, "refusal": _Refusal, "tool_list": list[ListedTool]}
_adapter: Callable[[Json], TypeAdapter[Json]] = cache(TypeAdapter)


class Recording(BaseModel, frozen=True, defer_build=True):
    node: str
    kind: Kind
    name: str
    request: dict[str, Json]  # for people
    reply: Json
    failure: Failure | None = None
    offline_only: bool = False  # a credential is left out of its reply
    usage: Usage | None = None
    seconds: float = 0
    digest: str
    parts: dict[str, str] = {}
    environment: dict[str, str] = {}
    repeat: int = 1
    number: int = 1  # among the times that one run made this request
    input: str = ""  # a digest of the input of the run that made it
    place: str = ""  # where in that run
    own: bool = False  # it serves only that input, since other inputs have another reply
    made_by: str = ""  # the fresh experiment, until the file is tidied

    @model_validator(mode="after")
    def _has_its_form(self) -> Recording:
        if form := _REPLIES.get("refusal" if self.kind == "http" and self.failure else self.kind):
            _adapter(form).validate_python(self.reply, strict=True)
        return self

    @property
    def key(self) -> str:
        return f"{self.digest} {self.repeat} {self.number}" + f" {self.input}" * self.own

    def says_the_same(self, other: Recording) -> bool:
        mine, theirs = ((each._said(), each.failure, each.environment) for each in (self, other))
        return mine == theirs

    def _said(self) -> str:
        if self.kind != "model":
            return digest_of(self.reply)
        calls = [[call["name"], call["arguments"]] for call in self.reply.get("tool_calls", ())]
        return digest_of([self.reply["content"], calls, NATIVE in self.reply])


def place_of(path: Json, node: str) -> str:
    return "/".join(map(str, (*path, node)))
