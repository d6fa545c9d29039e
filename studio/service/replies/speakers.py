"""Whether what a node is saying is certain to be the graph's reply, so that it may be shown as it comes."""

from __future__ import annotations

from studio.engine.progress import Progress
from studio.graph.fields import END, FINISH
from studio.graph.kinds import FinishNode, LlmNode
from studio.graph.model import Graph
from studio.graph.reply_schemas import reply_schema
from studio.service.replies.conversation import conversation_of


def reply_channel(graph: Graph) -> str | None:
    return graph.output or conversation_of(graph)


def speaker(graph: Graph, progress: Progress, name: str) -> LlmNode | None:
    """The node, if it has the last word: no other branch or block is open, and nothing follows it."""
    node = graph.nodes.get(name)
    if not isinstance(node, LlmNode) or not _writes_reply(graph, node) or not _has_one_try(graph, node):
        return None
    is_alone = not progress.frames and all(cursor.node == name for cursor in progress.cursors.values())
    is_last = name not in graph.interrupt_after and all(
        edge.kind == "plain"
        and (edge.target in (END, FINISH) or isinstance(graph.nodes.get(edge.target), FinishNode))
        for edge in graph.edges
        if edge.source == name
    )
    return node if is_alone and is_last and node.router is None else None


def _writes_reply(graph: Graph, node: LlmNode) -> bool:
    if (name := reply_channel(graph)) is None or reply_schema(graph, node) is not None:
        return False
    channel = graph.state.get(name)
    is_replaced = channel is None or channel.effective_reducer == "replace"
    return name == node.messages or (name == node.into and is_replaced)


def _has_one_try(graph: Graph, node: LlmNode) -> bool:
    """Text cannot be taken back, so none may be shown that another attempt or model would replace."""
    agent = graph.agents.get(node.agent or "")
    return agent is not None and not agent.fallback and (node.retry is None or node.retry.attempts == 1)
