"""Which conversations several agents take part in, counting the subgraphs that share a channel."""

from __future__ import annotations

from collections import defaultdict

from studio.graph.digraph import postorder
from studio.graph.kinds import LlmNode, SubgraphNode
from studio.runtime.bundle import Bundle

Conversation = tuple[int, str]  # a graph's place in the bundle, and a channel


def with_several_agents(bundle: Bundle) -> set[Conversation]:
    """Only of shared channels. An `llm` node sees for itself who else speaks in its own graph."""
    links: dict[Conversation, list[Conversation]] = defaultdict(list)
    agents: dict[Conversation, set[str | None]] = defaultdict(set)
    for place, graph in enumerate(bundle.graphs):
        for name, node in graph.nodes.items():
            if isinstance(node, LlmNode) and node.messages:
                agents[place, node.messages].add(node.agent)
            elif type(node) is SubgraphNode:
                for channel in node.shares:
                    ours, theirs = (place, channel), (bundle.children[place][name], channel)
                    links[ours].append(theirs)
                    links[theirs].append(ours)
    return {
        conversation
        for conversation in links.keys() & agents.keys()
        if len({agent for each in postorder(links, [conversation]) for agent in agents[each]}) > 1
    }
