"""The kinds of node. One class holds a kind's settings, routes and look, and names its executor.

The inspector, the canvas, the diagrams and the JSON Schema are all made from these classes. Every
setting has a default so that a half-finished node can be saved; `needs` names those that a run requires.
"""

from __future__ import annotations

from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from studio.graph.fields import Call, Duration, Expression, Function, Name, Role, Settings

DEFAULT_ROUTE = "default"


def caption(value: object) -> str:
    """An expression, a template or a function as one line of text."""
    if isinstance(value, Call):
        return value.call
    if callable(value):
        return f"{getattr(value, '__name__', type(value).__name__)}()"
    return "" if value is None else " ".join(str(value).split())


class Retry(Settings):
    """Try a node again when it fails."""

    attempts: int = Field(default=3, ge=1)
    """Attempts in total, the first included."""
    wait: float = Field(default=1, ge=0)
    """Seconds before the second attempt."""
    backoff: float = Field(default=2, ge=1)
    """Each later wait is this many times longer."""


class Node(Settings):
    title: ClassVar[str]
    section: ClassVar[Literal["Work", "Flow", "People"]]
    icon: ClassVar[str]  # a Material Icons name
    hue: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()

    kind: str
    description: str | None = None

    def routes(self) -> tuple[str, ...] | None:
        """The routes that this node can pick, or `None` if it can pick any."""
        return ()

    def summary(self) -> str:
        """One line to show under the node's name."""
        return ""


class WorkNode(Node):
    section = "Work"
    executor: ClassVar[str | None] = None  # "module:Class", as text because `graph` cannot import `nodes`

    router: Annotated[Expression, Role.EXPRESSION] = None
    """Picks one route, or a list of them, after the node's own update."""
    retry: Retry | None = None
    timeout: float | None = Field(default=None, gt=0)
    """Seconds allowed for each attempt."""

    def routes(self) -> tuple[str, ...] | None:
        return () if self.router is None else None


class ControlNode(Node):
    section = "Flow"
    hue = "#d97706"


class LlmNode(WorkNode):
    """Asks an agent and writes its reply."""

    title, icon, hue = "LLM", "auto_awesome", "#7c3aed"
    needs = ("agent",)
    executor = "studio.nodes.llm:LlmExecutor"

    kind: Literal["llm"] = "llm"
    agent: Annotated[Name | None, Role.AGENT] = None
    prompt: Annotated[str | None, Role.TEMPLATE] = None
    attach: Annotated[list[str], Role.EXPRESSIONS] = Field(default_factory=list)
    """Files that go with the prompt. Each expression gives a file or a list of them."""
    context: Annotated[str | None, Role.TEMPLATE] = None
    """Background for this node's calls only, such as sources. It never enters the conversation."""
    into: Annotated[str | None, Role.WRITES] = None
    """The channel that gets the reply."""
    messages: Annotated[str | None, Role.WRITES] = None
    """A conversation to read and extend."""
    schema_: Annotated[dict[str, Any] | str | Function | None, Role.SCHEMA] = Field(None, alias="schema")
    """A JSON Schema, or a pydantic class such as `steps.py:Verdict`, for a structured reply.
    With none, the reply must fit the schema of `into`."""

    def summary(self) -> str:
        return self.agent or ""


class FunctionNode(WorkNode):
    """Calls a Python function with the state."""

    title, icon, hue = "Function", "code", "#2563eb"
    needs = ("call",)
    executor = "studio.nodes.function:FunctionExecutor"

    kind: Literal["function"] = "function"
    call: Annotated[str | Function | None, Role.FUNCTION] = None
    """A file and a function in it, such as `steps.py:grade`."""

    def summary(self) -> str:
        return caption(self.call)


class SetNode(WorkNode):
    """Writes the values of expressions to channels."""

    title, icon, hue = "Set values", "edit_note", "#0d9488"
    executor = "studio.nodes.set_values:SetExecutor"

    kind: Literal["set"] = "set"
    values: Annotated[dict[Name, Expression], Role.ASSIGNMENTS] = Field(default_factory=dict)

    def summary(self) -> str:
        return ", ".join(f"{channel} = {caption(value)}" for channel, value in self.values.items())


class HttpNode(WorkNode):
    """Makes one HTTP request and writes the reply."""

    title, icon, hue = "HTTP request", "language", "#0891b2"
    needs = ("url",)
    executor = "studio.nodes.http:HttpExecutor"

    kind: Literal["http"] = "http"
    url: Annotated[str | None, Role.TEMPLATE] = None
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] = "GET"
    query: Annotated[dict[Name, Any], Role.TEMPLATE] = Field(default_factory=dict)
    """Parameters that are encoded and added to the url."""
    headers: Annotated[dict[str, Name], Role.TEMPLATE] = Field(default_factory=dict)
    """Use `{{ env.NAME }}` for a secret: it is never stored."""
    json_: Annotated[Any, Role.TEMPLATE] = Field(None, alias="json")
    """A body that is sent as JSON."""
    form: Annotated[dict[Name, Any], Role.TEMPLATE] = Field(default_factory=dict)
    """A body that is sent as the fields of a form."""
    body: Annotated[str | None, Role.TEMPLATE] = None
    """A body that is sent as text. Give its Content-Type under headers."""
    into: Annotated[str | None, Role.WRITES] = None
    """The channel that gets the reply."""

    def summary(self) -> str:
        return f"{self.method} {caption(self.url)}" if self.url else ""


class ExtractNode(WorkNode):
    """Reads the text of a file."""

    title, icon, hue = "Extract text", "document_scanner", "#4d7c0f"
    needs = ("file",)
    executor = "studio.nodes.extract:ExtractExecutor"

    kind: Literal["extract"] = "extract"
    file: Annotated[Expression, Role.EXPRESSION] = None
    """The file to read."""
    into: Annotated[str | None, Role.WRITES] = None
    """The channel that gets the text."""
    pages: Annotated[str | None, Role.WRITES] = None
    """A channel that gets a list with the text of each page."""

    def summary(self) -> str:
        return caption(self.file)


class SubgraphNode(WorkNode):
    """Runs another graph on its own state."""

    title, icon, hue = "Subgraph", "schema", "#475569"
    needs = ("graph",)

    kind: Literal["subgraph"] = "subgraph"
    graph: Annotated[Any, Role.GRAPH] = Field(None, json_schema_extra={"type": "string"})
    """The other graph's file, relative to this one."""  # From Python, a `Graph` serves too.
    inputs: Annotated[dict[Name, Expression], Role.INPUTS] = Field(default_factory=dict)
    """For each of its channels, an expression over ours."""
    outputs: Annotated[dict[Name, Name], Role.OUTPUTS] = Field(default_factory=dict)
    """For each of our channels, the one of its channels to copy."""
    shares: Annotated[list[str], Role.READS] = Field(default_factory=list)
    """Channels that both graphs have. It starts with our values, and what it changes comes back."""

    def summary(self) -> str:
        if isinstance(self.graph, str):
            return PurePath(self.graph).name
        return getattr(self.graph, "name", None) or ""


class DecisionNode(ControlNode):
    """Takes the true or the false route."""

    title, icon = "Decision", "call_split"
    needs = ("condition",)

    kind: Literal["decision"] = "decision"
    condition: Annotated[Expression, Role.EXPRESSION] = None

    def routes(self) -> tuple[str, ...]:
        return ("true", "false")

    def summary(self) -> str:
        return caption(self.condition)


class SwitchNode(ControlNode):
    """Takes the route that a value names."""

    title, icon = "Switch", "alt_route"
    needs = ("value",)

    kind: Literal["switch"] = "switch"
    value: Annotated[Expression, Role.EXPRESSION] = None

    def routes(self) -> None:
        return None

    def summary(self) -> str:
        return caption(self.value)


class ParallelNode(ControlNode):
    """Starts all of its branches at once."""

    title, icon = "Parallel", "account_tree"

    kind: Literal["parallel"] = "parallel"

    def routes(self) -> tuple[str, ...]:
        return ("branch",)

    def summary(self) -> str:
        return "all branches at once"


class LoopNode(ControlNode):
    """Runs its body until a condition holds, or a number of times."""

    title, icon = "Loop", "loop"

    kind: Literal["loop"] = "loop"
    until: Annotated[Expression, Role.EXPRESSION] = None
    """Tested before each pass."""
    times: Annotated[Expression, Role.EXPRESSION] = None
    max_passes: int = Field(default=1000, ge=1)
    """The loop fails rather than make more passes than this."""

    def routes(self) -> tuple[str, ...]:
        return ("body",)

    def summary(self) -> str:
        times = "" if self.times is None else f"{caption(self.times)} times"
        until = "" if self.until is None else f"until {caption(self.until)}"
        return " or ".join(part for part in (times, until) if part)


class MapNode(ControlNode):
    """Runs its body once for each item of a list."""

    title, icon = "For each", "dynamic_feed"
    needs = ("over",)

    kind: Literal["map"] = "map"
    over: Annotated[Expression, Role.EXPRESSION] = None
    as_: str = Field("item", alias="as")
    """The name under which the body reads its item."""
    locals: Annotated[list[str], Role.READS] = Field(default_factory=list)
    """Channels of which each item has its own copy, dropped afterwards."""
    concurrency: int | None = Field(default=None, ge=1)
    """How many items run at a time; all of them if unset."""

    def routes(self) -> tuple[str, ...]:
        return ("body",)

    def summary(self) -> str:
        return "" if self.over is None else f"{self.as_} in {caption(self.over)}"


class WaitNode(Node):
    """Waits for a time, or for a signal from outside."""

    title, section, icon, hue = "Wait", "Flow", "hourglass_top", "#d97706"

    kind: Literal["wait"] = "wait"
    for_: Duration | None = Field(None, alias="for")
    """A length of time, such as `90s`, `1h30m` or `2d`."""
    until: Annotated[Expression, Role.EXPRESSION] = None
    """Or a moment: an ISO time, which is in UTC unless it has an offset, or Unix seconds."""
    signal: Name | None = None
    """Or the name of a signal that another system sends, such as `payment`."""
    into: Annotated[str | None, Role.WRITES] = None
    """The channel that gets the signal's value."""
    timeout: Duration | None = None
    """How long to wait for the signal, such as `7d`."""

    def summary(self) -> str:
        if self.signal is not None:
            return f"signal {caption(self.signal)}" + (
                f", at most {_length(self.timeout)}" if self.timeout else ""
            )
        if self.until is not None:
            return f"until {caption(self.until)}"
        return "" if self.for_ is None else f"for {_length(self.for_)}"


def _length(duration: str | float) -> str:
    return f"{text}s" if (text := caption(duration).removesuffix(".0"))[-1:].isdigit() else text


class FinishNode(Node):
    """Completes the whole run."""

    title, section, icon, hue = "Finish", "Flow", "flag", "#64748b"

    kind: Literal["finish"] = "finish"
    reason: str | None = None

    def summary(self) -> str:
        return caption(self.reason)


class ApprovalNode(Node):
    """Waits for a person."""

    title, section, icon, hue = "Approval", "People", "how_to_reg", "#db2777"

    kind: Literal["approval"] = "approval"
    message: Annotated[str | None, Role.TEMPLATE] = None
    show: Annotated[list[str], Role.READS] = Field(default_factory=list)
    """Channels that the person reads."""
    edit: Annotated[list[str], Role.READS] = Field(default_factory=list)
    """Channels that the person may change."""
    choices: list[Name] = Field(default=["approve", "reject"], min_length=1)
    into: Annotated[str | None, Role.WRITES] = None
    """The channel that gets the choice, the comment, who answered and when."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds to wait for an answer."""

    def routes(self) -> tuple[str, ...]:
        return tuple(self.choices)

    def summary(self) -> str:
        return caption(self.message)


class BrokenNode(Node):
    """A node of an unknown kind, or with unreadable settings. It keeps them, so saving loses nothing."""

    model_config = ConfigDict(extra="allow")
    title, section, icon, hue = "Unknown", "Work", "help_outline", "#dc2626"

    @property
    def settings(self) -> dict[str, Any]:
        """All that the file gives for the node."""
        return {} if self.model_extra is None else self.model_extra

    def routes(self) -> None:
        return None

    def summary(self) -> str:
        return self.kind


KINDS: dict[str, type[Node]] = {
    kind.model_fields["kind"].default: kind
    for kind in (
        LlmNode,
        FunctionNode,
        SetNode,
        HttpNode,
        ExtractNode,
        SubgraphNode,
        DecisionNode,
        SwitchNode,
        ParallelNode,
        LoopNode,
        MapNode,
        WaitNode,
        FinishNode,
        ApprovalNode,
    )
}
