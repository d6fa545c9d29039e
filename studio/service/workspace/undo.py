"""The versions of an open graph, for undo and redo."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from time import monotonic

from studio.graph.model import Graph

DEPTH = 500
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
