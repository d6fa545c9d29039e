"""Running one node alone, as it now is, and reading its result with the one before.

Each try is a thread of its own. A node keeps two: the newest, and the last before it that came to a result.
"""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from studio.engine.channels import Channels
from studio.errors import GraphError, InputError, NotFound, Problem
from studio.graph.channels import Channel
from studio.graph.checks.validation import validate
from studio.graph.fields import Call, Json, Role, roles_of
from studio.graph.kinds import LlmNode
from studio.graph.mentions import channels_of_agent, channels_read, expressions_in
from studio.graph.model import Graph
from studio.graph.python.channel_use import use_by_function
from studio.graph.python.references import is_python_graph
from studio.graph.structure import Structure
from studio.runtime.alone import Trial, alone, can_run_alone, channels_seen, graph_with
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import Options
from studio.runtime.trace.results import Result, nearest_state, result_of, seen_by_visit
from studio.service.runs import Runs
from studio.store import listing, tries
from studio.store.database import Database
from studio.store.listing import Filter, Summary

_WITH_A_RESULT = ("completed", "failed")
_ERROR = Channel(type="object", description='What it handles: {"node": "…", "type": "…", "message": "…"}')


@dataclass(frozen=True)
class Given:
    """The state that a try starts from."""

    values: Mapping[str, Json]
    words: str  # as in "the state that it saw at step 3"
    visit: tuple[str, int] | None = None  # the thread and the key of the visit that saw it


@dataclass(frozen=True)
class Shown:
    """What the debugger shows: a run, if any, the step gone back to, and the key of the node's visit."""

    thread_id: str | None = None
    step: int | None = None
    visit: int | None = None
    where: str = ""  # as in " at step 3"


@dataclass(frozen=True)
class Try:
    thread: Summary
    trial: Trial


@dataclass(frozen=True)
class Earlier:
    """The result that a try is shown beside."""

    result: Result
    is_try: bool  # or else a visit in a run


def tries_of(database: Database, path: str, address: Sequence[str]) -> list[Try]:
    """Newest first."""
    return [Try(*each) for each in tries.of_node(database, path, address)]


def outcome_of(database: Database, thread: Summary) -> Result:
    """The result of a try, also if its node could not begin or its process died."""
    result = result_of(database, thread.thread_id) or Result()
    if result.writes is None and result.failure is None and thread.status in ("failed", "crashed"):
        died = {"type": "Crashed", "message": thread.detail or thread.reason or "Its process has died."}
        return replace(result, failure=thread.error or died)
    return result


def earlier_than(database: Database, newest: Try, others: Sequence[Try]) -> Earlier | None:
    """The try before, unless the newest is the first on the state of its visit: then it is that visit."""
    before = next((each for each in others if each.thread.status in _WITH_A_RESULT), None)
    if (visit := newest.trial["visit"]) and not (before and before.trial["visit"] == visit):
        with suppress(NotFound):  # its run has been deleted
            result = result_of(database, *visit)
            if result and (result.writes is not None or result.failure):
                return Earlier(result, is_try=False)
    with suppress(NotFound):
        return Earlier(outcome_of(database, before.thread), is_try=True) if before else None
    return None


def given_by(database: Database, path: str, graph: Graph, address: Sequence[str], shown: Shown) -> Given:
    """The state that the visit saw, or else the best at hand. `graph` holds the node."""
    thread_id, defaults = shown.thread_id, Channels(graph.state).defaults()
    if thread_id is not None and shown.visit is not None:
        values = seen_by_visit(database, thread_id, shown.visit)
        words = f"the state that it saw{shown.where} in the run {thread_id}"
        return Given(defaults | values, words, (thread_id, shown.visit))
    if thread_id is None:
        latest = listing.summaries(database, Filter(graph=path, without_rows=True), 1, 0)
        thread_id = latest[0].thread_id if latest else None
    if thread_id is None:
        return Given(defaults, "the channels' defaults, since the graph has no run yet")
    run = f"the {'run' if shown.thread_id else 'latest run,'} {thread_id}"
    in_map = any(Structure(graph).maps_around(address[-1]))
    if (found := nearest_state(database, thread_id, address, shown.step, in_map=in_map)) is None:
        return Given(defaults, f"the channels' defaults, since this subgraph had not begun in {run}")
    values, key = found
    if key is not None:
        return Given(defaults | values, f"the state that it last had in {run}", (thread_id, key))
    after = "" if shown.step is None else f" after step {shown.step:,}"
    return Given(defaults | values, f"the state of {run}{after}, which had not reached it")


def fields_of(graph: Graph, name: str) -> tuple[dict[str, Channel], list[str]]:
    """All that the node could read, and the names of those that its settings and its Python do read."""
    node, structure = graph.nodes[name], Structure(graph)
    channels = channels_seen(graph, name)
    read = channels_read(node)
    if isinstance(node, LlmNode):
        read += [node.messages] if node.messages else []
        read += channels_of_agent(agent) if (agent := graph.agents.get(node.agent or "")) else []
    for key, _, role in roles_of(type(node)):
        value = getattr(node, key)
        calls = [each.call for each in expressions_in(role, value) if isinstance(each, Call)]
        for call in [value] if role is Role.FUNCTION and isinstance(value, str) else calls:
            read += use_by_function(call, graph.folder, graph.fence, writes=False).reads
    read = [around.as_ for around in structure.maps_around(name)] + read
    if _handles_errors(graph, name):
        channels.setdefault("error", _ERROR)
        read.append("error")
    if not graph.state:
        channels = {each: Channel() for each in read if each != "env"} | channels
    return channels, [each for each in dict.fromkeys(read) if each in channels]


def _handles_errors(graph: Graph, name: str) -> bool:
    return any(edge.target == name and edge.kind in ("error", "timeout") for edge in graph.edges)


def _concerns(problem: Problem, graph: Graph, name: str) -> bool:
    """Whether it keeps this node from running. The rest of the graph may be unfinished."""
    if problem.severity != "error" or problem.edge is not None:
        return False
    if problem.node is not None:
        return problem.node == name
    field = problem.field or ""
    return field.startswith("state.") or field == f"agents.{getattr(graph.nodes[name], 'agent', '')}"


def _derived(root: Graph, address: Sequence[str], *, is_checked: bool) -> Bundle:
    graph, name = graph_with(root, address), address[-1]
    if not can_run_alone(node := graph.nodes[name]):
        raise InputError(f'"{name}" is of the kind {node.kind}, which cannot run alone.')
    if errors := [each for each in ([] if is_checked else validate(graph)) if _concerns(each, graph, name)]:
        raise GraphError(errors)
    return alone(root, address)


class Tries:
    def __init__(self, database: Database, runs: Runs) -> None:
        self._database, self._runs = database, runs
        self._starting = asyncio.Lock()

    async def graph(self, path: str, address: Sequence[str]) -> Graph:
        """The graph or subgraph that holds the node, as its file now stands."""
        graph = await asyncio.to_thread(graph_with, await self._runs.graph(path), address)
        return await self._runs.with_schemas(graph)

    async def start(self, path: str, address: Sequence[str], given: Given) -> str:
        """Gives the try's thread. If the node is being tried already, that is the thread."""
        async with self._starting:
            earlier = await asyncio.to_thread(tries_of, self._database, path, address)
            if earlier and earlier[0].thread.goes_on:
                return earlier[0].thread.thread_id
            root = await self._runs.graph(path)
            bundle = await asyncio.to_thread(_derived, root, address, is_checked=is_python_graph(path))
            graph = await self._runs.with_schemas(bundle.graphs[0])
            values = dict(given.values)
            holder = await asyncio.to_thread(graph_with, root, address)
            trial: Trial = {
                "node": list(address),
                "error": values.pop("error", None) if _handles_errors(holder, address[-1]) else None,
                "on": given.words,
                "visit": given.visit and list(given.visit),
            }
            # The state may be that of a run from before a channel was removed.
            values = {name: value for name, value in values.items() if name in graph.state or not graph.state}
            bundle, options = Bundle([graph, *bundle.graphs[1:]], bundle.children), Options(trial=trial)
            thread_id = await self._runs.start_on(bundle, path, values, options)
            kept = next((each for each in earlier if each.thread.status in _WITH_A_RESULT), None)
            await self._runs.delete_unchanged([each.thread for each in earlier if each is not kept])
            return thread_id
