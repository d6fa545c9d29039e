"""The versions of an open graph, for undo and redo."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from time import monotonic

from studio.errors import Conflict
from studio.graph.merge import merge, same
from studio.graph.model import Graph

DEPTH = 500
_AUTHORS = 20
_SKIPPED = "That edit was skipped, since another tab or program has changed it."
_GESTURE_SECONDS = 2


@dataclass(eq=False)
class Version:
    """A graph with the text to patch when saving it, so that undoing a removal restores its comments."""

    graph: Graph
    text: str


@dataclass
class Step:
    before: Version
    after: Version


def taken_back(step: Step, now: Graph) -> Graph:
    """`now` without this step. Raises `Conflict` if that would take back or break what others did since."""
    before, after = step.before.graph, step.after.graph
    graph, clashes = merge(after, before, now)
    removed = now.nodes.keys() - graph.nodes.keys()
    clashes += [
        f'The node "{name}" has a new edge.'
        for edge in graph.edges
        for name in removed & {edge.source, edge.target}
        if edge not in before.edges
    ]
    moved = {
        name: at for name, at in now.layout.items() if at != after.layout.get(name) and name not in removed
    }
    graph = graph.model_copy(update={"layout": graph.layout | moved, "file": now.file})
    if clashes or same(graph, now):
        raise Conflict(" ".join([_SKIPPED, *clashes[:1]]))
    return graph


class Histories:
    """A history for each of the latest authors, so that none undoes another's edit."""

    def __init__(self) -> None:
        self._by_author: dict[object, History] = {}

    def of(self, author: object) -> History:
        return self._by_author.get(author) or History()

    def steps(self) -> list[Step]:
        return [step for history in self._by_author.values() for step in (*history.done, *history.undone)]

    def record(self, author: object, before: Version, after: Version, gesture: object) -> None:
        history = self._by_author[author] = self._by_author.pop(author, History())
        history.record(before, after, gesture)
        if len(self._by_author) > _AUTHORS:
            del self._by_author[next(iter(self._by_author))]


class History:
    def __init__(self) -> None:
        self.done: deque[Step] = deque(maxlen=DEPTH)
        self.undone: deque[Step] = deque(maxlen=DEPTH)
        self._gesture: object = None
        self._at = 0.0

    def record(self, before: Version, after: Version, gesture: object) -> None:
        is_same_gesture = (
            gesture is not None and gesture == self._gesture and monotonic() - self._at < _GESTURE_SECONDS
        )
        if is_same_gesture and self.done and not self.undone and self.done[-1].after is before:
            self.done[-1].after = after
        else:
            self.done.append(Step(before, after))
        self.undone.clear()
        self._gesture, self._at = gesture, monotonic()
