"""The first node where two runs differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from typing import Literal, NamedTuple

from studio.engine.records import Path
from studio.store.database import Database
from studio.text.wording import place

Aspect = Literal[
    "input",
    "model",
    "settings",
    "instructions",
    "context",
    "prompt",
    "reply",
    "call",
    "result",
    "error",
    "writes",
    "route",
]


@dataclass(frozen=True)
class Side:
    """What one run did at the node, as texts. A text is empty if the run has no such thing there."""

    thread_id: str
    step: int | None = None  # in its history, if the node finished
    input: str = ""  # at START
    model: str = ""
    settings: str = ""  # the agent's settings and tools, and the node's schema
    instructions: str = ""
    context: str = ""
    prompt: str = ""
    reply: str = ""
    call: str = ""  # of a tool or an HTTP node
    result: str = ""  # of that call
    error: str = ""
    writes: str = ""
    route: str = ""


class Difference(NamedTuple):
    aspect: Aspect
    old: str
    new: str


@dataclass(frozen=True)
class Parting:
    node: str
    path: Path  # the subgraphs and map items that it is in
    visit: int  # from 1, among the node's visits there
    words: str  # as in "The prompt is the same, and only the reply differs."
    old: Side
    new: Side
    differences: Sequence[Difference]  # what to show, causes first

    @property
    def place(self) -> str:
        """As in `each[2]/summarise (visit 2)`."""
        return place(self.path, self.node) + (f" (visit {self.visit})" if self.visit > 1 else "")

    def unified(self) -> str:
        """The differences as a unified diff, for a terminal."""
        return "\n".join(
            line
            for aspect, old, new in self.differences
            for line in unified_diff(
                old.splitlines(), new.splitlines(), f"old {aspect}", f"new {aspect}", n=2, lineterm=""
            )
        )


def first_difference(database: Database, old_thread: str, new_thread: str) -> Parting | None:
    """`None` if the runs did the same. Raises `NotFound` if a thread is gone."""
    raise NotImplementedError
