"""Small graphs, written as their edges."""

import threading
from collections import Counter

from studio import Channel, StateGraph

LOG = {"log": Channel(default=[], reducer="append")}
PATIENCE = 30


def draw(edges, channels=None, *, calls=None, settings=None, **nodes):
    """`"START>a a>b:yes a>c!error"` has a plain, a routed and an error edge.

    A node appends its name to `log`, unless it is given as a function or as a dict of its fields.
    """
    graph = StateGraph(LOG | (channels or {}), **(settings or {}))
    names = {}
    for edge in edges.split():
        edge, _, kind = edge.partition("!")
        edge, _, route = edge.partition(":")
        *stops, last = edge.split(">")
        names |= dict.fromkeys([*stops, last])
        for source, target in zip(stops, [*stops[1:], last], strict=True):
            marks = {"route": route or None, "kind": kind or "plain"} if source is stops[-1] else {}
            graph.add_edge(source, target, **marks)
    for name in {**names, **nodes}:
        if name in ("START", "END", "FINISH"):
            continue
        fields = nodes.get(name, {})
        fields = dict(fields) if isinstance(fields, dict) else {"fn": fields}
        if "kind" not in fields:
            fields["fn"] = fields.get("fn") or logs(name, calls)
        graph.add_node(name, **fields)
    return graph


def logs(name, calls=None):
    def node(state):
        if calls is not None:
            calls[name] += 1
        return {"log": name}

    return node


def fails(name, times=1, calls=None):
    calls = Counter() if calls is None else calls

    def node(state):
        calls[name] += 1
        if calls[name] <= times:
            raise ValueError(f"{name} broke")
        return {"log": name}

    return node


def broken(state):
    raise ValueError("broke")


class Signal(threading.Event):
    def arrives(self):
        assert self.wait(PATIENCE), "the signal never came"

    def after(self, node, kind="node_end"):
        """A listener that sets the signal on that event."""
        return lambda event: (event.type, event.node) == (kind, node) and self.set()

    def then(self, name):
        """A node that waits for the signal."""

        def node(state):
            self.arrives()
            return {"log": name}

        return node


def log_of(graph, given=None, **options):
    return graph.compile().invoke(given, **options).state["log"]
