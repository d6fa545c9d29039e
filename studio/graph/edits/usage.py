"""What some of a graph's nodes need from it: channels, by their settings or their Python, and agents."""

from __future__ import annotations

from collections.abc import Iterable

from studio.graph.agent import Agent, Tool
from studio.graph.fields import Call, Role, roles_of
from studio.graph.kinds import LlmNode, MapNode, Node, SubgraphNode
from studio.graph.mentions import channels_of_agent, channels_used, channels_written
from studio.graph.model import Graph
from studio.graph.python.channel_use import ChannelUse, use_by_function, use_by_tool


def agents_of(graph: Graph, names: Iterable[str]) -> dict[str, Agent]:
    """The agents that these nodes may ask, by their settings or from Python."""
    names = list(names)
    return _agents(graph, names, use_by_python(graph, names))


def _agents(graph: Graph, names: list[str], python: ChannelUse) -> dict[str, Agent]:
    asked = {node.agent for name in names if isinstance(node := graph.nodes[name], LlmNode)}
    asked.update(graph.agents if python.may_ask_others else python.agents)
    return {name: agent for name, agent in graph.agents.items() if name in asked}


def use_by_python(graph: Graph, names: Iterable[str]) -> ChannelUse:
    """What the nodes' functions use, and the tools of the agents that they ask."""
    names, use = list(names), ChannelUse()
    for ref, writes in dict.fromkeys(pair for name in names for pair in _functions(graph.nodes[name])):
        if isinstance(ref, str):
            use.add(use_by_function(ref, graph.folder, graph.fence, writes=writes))
        else:
            use.is_whole = False
    followed: set[str] = set()
    while new := [name for name in _agents(graph, names, use) if name not in followed]:
        followed.update(new)
        for tool in (tool for name in new for tool in graph.agents[name].tools):
            if isinstance(call := tool.call if isinstance(tool, Tool) else tool, str):
                use.add(use_by_tool(call, graph.folder, graph.fence))
    return use


def use_by(graph: Graph, names: Iterable[str]) -> ChannelUse:
    """What these nodes and their agents read and write. That includes `error`, `env` and maps' items."""
    names, use = list(names), ChannelUse()
    for node in map(graph.nodes.__getitem__, names):
        shared = node.shares if isinstance(node, SubgraphNode) else []
        use.add(ChannelUse(channels_used(node), [*channels_written(node), *shared]))
    python = use_by_python(graph, names)
    for agent in _agents(graph, names, python).values():
        use.reads += channels_of_agent(agent)
    use.add(python)
    return use


def scoped_in(nodes: Iterable[Node]) -> set[str]:
    """The names that need no channel among these nodes."""
    return {"error", "env", *(node.as_ for node in nodes if isinstance(node, MapNode))}


def _functions(node: Node) -> list[tuple[object, bool]]:
    """Each function that is given the state, and whether it returns an update."""
    found: list[tuple[object, bool]] = []
    for attribute, _, role in roles_of(type(node)):
        value = getattr(node, attribute)
        if role is Role.FUNCTION and value:
            found.append((value, True))
        elif role in (Role.EXPRESSION, Role.ASSIGNMENTS, Role.INPUTS):
            for each in [value] if role is Role.EXPRESSION else value.values():
                if isinstance(each, Call) or callable(each):
                    found.append((getattr(each, "call", each), False))
    return found
