"""`build_custom_agent`: a graph from plain functions and lists, as a function from state to state."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from studio.engine.attempt import current_attempt
from studio.engine.values import thaw
from studio.errors import GraphError, StudioError
from studio.graph.fields import START
from studio.nodes.function import takes_context
from studio.runtime.inputs import as_values
from studio.sdk.graph import StateGraph

Function: TypeAlias = Callable[..., Any]
Checkpointer: TypeAlias = Callable[[dict[str, Any], str], object]


@dataclass(frozen=True)
class CustomAgent:
    run: Callable[..., dict[str, Any]]
    graph: StateGraph
    mermaid: str


def build_custom_agent(
    node_functions: Mapping[str, Function],
    entry_point: str,
    edges: Iterable[Sequence[str] | Mapping[str, str]] = (),
    conditional_edges: Iterable[Mapping[str, Any]] = (),
    default_state: Mapping[str, Any] | None = None,
    checkpointer: Checkpointer | None = None,
    output: Literal["agent", "mermaid", "both"] = "agent",
    direction: str = "TD",
    subgraphs: Mapping[str, Sequence[str]] | None = None,
    style: bool = True,
) -> Any:
    """Build a graph from functions and edges, and return it as a function, a diagram or both.

    Functions return a dict or `make_command(goto, update)`, and `"__end__"` ends the run.
    `checkpointer(state, node)` is called after each transition, with the node about to run. `subgraphs`
    are named visual groups. The agent takes a state, and the options of `invoke` as keywords.
    """
    if output not in ("agent", "mermaid", "both"):
        raise GraphError(f'output is {output!r}. It must be "agent", "mermaid" or "both".')
    pairs = [_ends(edge) for edge in edges]
    branches = [[_field(edge, *names) for names in _BRANCH_FIELDS] for edge in conditional_edges]

    def build(functions: Mapping[str, Function]) -> StateGraph:
        graph = StateGraph(groups=subgraphs).add_edge(START, entry_point)
        for name, function in functions.items():
            graph.add_node(name, function)
        for source, target in pairs:
            graph.add_edge(source, target)
        for source, condition, mapping in branches:
            graph.add_conditional_edges(source, condition, mapping)
        return graph

    graph = build(node_functions)
    runner = drawn = graph.compile()
    if checkpointer is not None:
        runner = build(
            {name: _reporting(name, fn, checkpointer) for name, fn in node_functions.items()}
        ).compile()

    def run(state: Mapping[str, Any] | None = None, **options: Any) -> dict[str, Any]:
        result = runner.invoke({**(default_state or {}), **as_values(state, "The state")}, **options)
        if result.status != "completed":
            raise StudioError(
                f"The agent was stopped ({result.reason}). Call it with a higher limit to go further."
            )
        return result.state

    if output == "agent":
        return run
    mermaid = drawn.as_mermaid(direction, style)
    return mermaid if output == "mermaid" else CustomAgent(run, graph, mermaid)


_BRANCH_FIELDS = (("from", "node_name"), ("condition", "condition_fun"), ("mapping", "mapping_list"))


def _field(edge: object, *names: str) -> Any:
    for name in names:
        if isinstance(edge, Mapping) and name in edge:
            return edge[name]
    raise GraphError(f'The edge {edge!r} needs a "{names[0]}".')


def _ends(edge: object) -> tuple[str, str]:
    if isinstance(edge, list | tuple) and len(edge) == 2:
        return edge[0], edge[1]
    return _field(edge, "from"), _field(edge, "to")


def _reporting(name: str, function: Function, checkpointer: Checkpointer) -> Function:
    wants_context = takes_context(function)

    def node(state: Mapping[str, Any], ctx: object) -> Any:
        if (attempt := current_attempt.get()) and attempt.iteration > 1:
            checkpointer(thaw(state), name)
        return function(state, ctx) if wants_context else function(state)

    return node
