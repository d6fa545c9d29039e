"""Small graphs over a state's class."""

from itertools import pairwise

from studio import START, StateGraph


def chain(state, *nodes, typed=True, **settings):
    """The nodes, in a row, named a, b, c and so on. Each is a function, or the keywords of `add_node`."""
    graph, names = StateGraph(state, typed=typed, **settings), "abcdefg"[: len(nodes)]
    for name, node in zip(names, nodes, strict=True):
        graph.add_node(name, **(node if isinstance(node, dict) else {"fn": node}))
    for source, target in pairwise([START, *names]):
        graph.add_edge(source, target)
    return graph


def watched(graph, given=None):
    """The final state, and the messages of the run's warnings."""
    events = []
    state = graph.compile().invoke(given, on_event=events.append).state
    return state, [event.data["message"] for event in events if event.type == "warning"]
