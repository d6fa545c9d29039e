"""Tells the channels that a caller fills from those that a graph works in."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from studio.graph.channels import Channel
from studio.graph.fields import START
from studio.graph.kinds import Node
from studio.graph.mentions import channels_read, channels_written
from studio.graph.model import Graph
from studio.graph.python.channel_use import ChannelUse


def inputs_of(graph: Graph, python: Mapping[str, ChannelUse] | None = None) -> dict[str, Channel]:
    """The channels that are required, never written, or read before they can have been written.

    `python` has what each node's code uses. Without it, only the nodes' settings count.
    """
    uses = {name: _use(node, (python or {}).get(name, ChannelUse())) for name, node in graph.nodes.items()}
    written = {graph.output, *(name for use in uses.values() for name in use.writes)}
    targets: dict[str, set[str]] = {}
    for edge in graph.edges:
        targets.setdefault(edge.source, set()).add(edge.target)

    def reached(sources: Iterable[str], ends: Collection[str] = ()) -> set[str]:
        waiting, seen = list(sources), set[str]()
        while waiting:
            new = targets.get(waiting.pop(), set()) - seen
            waiting += new.difference(ends)
            seen |= new
        return seen

    by_goto = uses.keys() - reached([START]) if python else set()

    def is_read_first(channel: str) -> bool:
        writers = {name for name, use in uses.items() if channel in use.writes}
        unwritten = reached([START], writers) | by_goto
        readers = [name for name, use in uses.items() if name in unwritten and channel in use.reads]
        if graph.state[channel].description:  # which says that it is meant for a caller
            return bool(readers)
        # A writer in a loop with the reader comes after it, on the first round.
        return any(name not in reached(writers - {name} - reached([name])) for name in readers)

    return {
        name: channel
        for name, channel in graph.state.items()
        if channel.required or name not in written or is_read_first(name)
    }


def written_in(graph: Graph) -> set[str | None]:
    return {graph.output, *(name for node in graph.nodes.values() for name in channels_written(node))}


def _use(node: Node, python: ChannelUse) -> ChannelUse:
    writes = [*channels_written(node), *python.writes]
    # A router sees what its node has written.
    before = node.model_copy(update={"router": None}) if getattr(node, "router", None) else node
    reads = [*channels_read(before), *(name for name in channels_read(node) if name not in writes)]
    return ChannelUse([*reads, *python.reads], writes)
