"""What a request may say."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from studio.runtime.inputs import IfUnfinished, Options
from studio.web.api.wire import MAX_COUNT

_DAY = 86_400
_Latest = Annotated[bool, Field(description="Go on with the graph as its file now stands.")]
_Updates = Annotated[dict[str, Any], Field(description="New values, by channel.")]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Waiting(_Body):
    wait: bool = True
    """Answer only once the thread has completed, paused, stopped, failed or crashed."""
    timeout: float | None = Field(default=None, ge=0, le=_DAY)
    """The most seconds to wait. The run goes on after that."""


class Resume(Waiting):
    latest: _Latest = False
    max_iterations: int | None = Field(default=None, ge=1, le=MAX_COUNT)
    """How often a node may run along one branch."""
    budget: float | None = Field(default=None, ge=0)
    """US dollars for the whole thread."""

    @property
    def options(self) -> Options:
        return Options(max_iterations=self.max_iterations, budget=self.budget)


class Start(Resume):
    graph: str
    """Its file, relative to the project folder, or `file.py:name`."""
    input: dict[str, Any] | None = None
    thread_id: str | None = None
    """Made up if not given. A thread that exists is resumed or, if complete, takes another turn."""
    once: bool = False
    """Give a completed thread's result instead of starting another turn."""
    if_unfinished: IfUnfinished = "refuse"
    """With `queue`, new input waits for an unfinished turn to complete. With `discard`, it replaces it."""


class Answer(Waiting):
    pause: str | None = None
    """The pause's id. Needed for several, unless they are one tool round. It makes a repeat safe."""
    revision: int | None = None
    """The pause's revision as it was shown. If the pause has changed since, the answer is a 409."""
    choice: str | None = None
    value: Any = None
    """The answer to a question that has no choices."""
    updates: _Updates | None = None
    comment: str | None = None
    by: str | None = None
    """Who answers. By default, the user that the server runs as. A named token always gives its name."""


class Signal(Waiting):
    value: Any = None
    """What the wait's `into` gets."""
    key: str | None = None
    """Makes a repeat safe: a thread takes one signal of this name for each key."""


class Edit(_Body):
    updates: _Updates
    reduce: bool = False
    """Put the values through the channels' reducers instead of replacing."""


class Fork(_Body):
    step: int = Field(ge=0, le=MAX_COUNT)
    """The last step to keep."""
    updates: _Updates | None = None
    latest: _Latest = False
    thread_id: str | None = None
    """The new thread's id. Made up if not given."""
