"""Fits pasted nodes to the graph that takes them, so that they do there what they did before.

Each function gives the nodes as they must be there, and adds to `remarks` what the user should know.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.edits.base import changed, without
from studio.graph.edits.paths import PathMover
from studio.graph.edits.renames import RenameAgent, RenameChannel
from studio.graph.edits.usage import scoped_in, use_by, use_by_python
from studio.graph.kinds import LlmNode, SubgraphNode, caption
from studio.graph.merge import same
from studio.graph.model import Graph


def quoted(names: Iterable[str]) -> str:
    *first, last = [f'"{name}"' for name in names]
    if len(first) > 5:
        first, last = first[:5], f"{len(first) - 4} more"
    return f"{', '.join(first)} and {last}" if first else last


def fit_paths(part: Graph, origin: Path | None, remarks: list[str]) -> Graph:
    """`origin` is the folder that the nodes were copied in, or `None` if that is in another project."""
    mover = PathMover(origin, part.folder)
    moved: Graph = mover.moved(part)
    if origin and use_by_python(moved, moved.nodes).reads_folder:
        remarks.append("Their Python reads ctx.folder, which is now this graph's folder.")
    if mover.stranded:
        remarks.append(
            f"No file comes with a paste, so this project is now searched for {quoted(mover.stranded)}. "
            "Copy the files here, or check that those of the same name are the ones you mean."
        )
    remarks += [
        f'The MCP server "{command}" now starts in this graph\'s folder. Check the paths that it uses.'
        for command in mover.commands
    ]
    return moved


def fit_agents(part: Graph, graph: Graph, remarks: list[str]) -> Graph:
    asked = dict.fromkeys(node.agent for node in part.nodes.values() if isinstance(node, LlmNode))
    if adopted := [name for name in asked if name and name in graph.agents and name not in part.agents]:
        remarks.append(f"The clipboard lacks the agent {quoted(adopted)}, so this graph's is used.")
    python = use_by_python(part, part.nodes)
    for name, agent in part.agents.items():
        if not same(graph.agents.get(name, agent), agent):
            others = (other for other in _numbered(name) if other not in part.agents)
            new = next(other for other in others if same(graph.agents.get(other, agent), agent))
            part = RenameAgent(name, new).apply(part)
            remarks.append(f'This graph has another agent "{name}", so the pasted one is "{new}".')
            if name in python.agents or python.may_ask_others:
                remarks[-1] += f' Python that asks for "{name}" gets this graph\'s, until you change it.'
    return part


def fit_channels(part: Graph, graph: Graph, remarks: list[str]) -> Graph:
    """The result's `state` holds the channels that the graph must declare."""
    if not graph.state:
        return _into_open_state(part, graph, remarks)
    part = changed(part, state=_plain_channels(part) | part.state)
    use, python = use_by(part, part.nodes), use_by_python(part, part.nodes)
    shared = {name for node in part.nodes.values() if isinstance(node, SubgraphNode) for name in node.shares}
    for name, channel in part.state.items():
        is_written = name in use.writes or not python.is_whole
        if name not in graph.state or not (difference := _difference(channel, graph.state[name], is_written)):
            continue
        said = f'Here the channel "{name}" {difference}'
        remark = f"{said}. The pasted nodes use it as it is."
        # Python and subgraphs would go on using the old name.
        if is_written and python.is_whole and name not in {*python.names, *shared}:
            others = (other for other in _numbered(name) if other not in part.state)
            new = next(other for other in others if same(graph.state.get(other, channel), channel))
            with suppress(InputError):
                part = RenameChannel(name, new).apply(part)
                remark = f'{said}, so the pasted nodes use "{new}".'
        remarks.append(remark)
    return part


def _into_open_state(part: Graph, graph: Graph, remarks: list[str]) -> Graph:
    """The first channel closes the state, so the names that the graph uses must be declared with it."""
    if not graph.nodes:
        return part
    needed = [name for name, channel in part.state.items() if _needs_declaring(channel)]
    if not needed:
        return changed(part, state={})
    own = _plain_channels(graph)
    remark = f"This graph declared no channels. It now has {quoted(needed)}, and the others that it uses."
    if both := [name for name in needed if name in own]:
        remark += f" Its own nodes use {quoted(both)} too, and now get the pasted reducer and default."
    if not use_by_python(graph, graph.nodes).is_whole:
        remark += " Its Python may use more: declare those under Channels."
    remarks.append(remark)
    return changed(part, state=without(own, needed) | without(part.state, own.keys() - needed))


def _needs_declaring(channel: Channel) -> bool:
    settings = (channel.keep, channel.default, channel.schema_)
    return channel.effective_reducer != "replace" or channel.type == "file" or settings != (None, None, None)


def _plain_channels(graph: Graph) -> dict[str, Channel]:
    """For a graph with open state, a channel for each name in use."""
    if graph.state:
        return {}
    conditions = [graph.termination] if graph.termination else []
    for condition in conditions:
        conditions += condition.any or condition.all or []
    names = [*use_by(graph, graph.nodes).names, graph.output, *(each.channel for each in conditions)]
    scoped = scoped_in(graph.nodes.values())
    return {name: Channel() for name in names if name and name not in scoped}


def _difference(pasted: Channel, own: Channel, is_written: bool) -> str | None:
    if is_written and pasted.effective_reducer != own.effective_reducer:
        return f"has the reducer {caption(own.effective_reducer)}, not {caption(pasted.effective_reducer)}"
    types = {pasted.type, own.type}
    if len(types) > 1 and "any" not in types and types != {"integer", "number"}:
        return f"has the type {own.type}, not {pasted.type}"
    if is_written and not same(pasted.schema_, own.schema_):
        return "has no schema" if own.schema_ is None else "has another schema"
    if is_written and pasted.keep != own.keep:
        return f"keeps {own.keep or 'all'} items, not {pasted.keep or 'all'}"
    return None


def _numbered(name: str) -> Iterable[str]:
    return (f"{name}_{number}" for number in count(2))
