"""Three-way merge of two graphs that have a common base, setting by setting."""

from __future__ import annotations

from collections import Counter
from typing import Any, Literal

from studio.graph.fields import Settings
from studio.graph.kinds import BrokenNode
from studio.graph.model import Graph, Note
from studio.graph.names import free_name
from studio.graph.termination import Termination

Side = Literal["mine", "theirs"]
_ABSENT: Any = object()
_NOUNS = {
    "nodes": "node",
    "state": "channel",
    "agents": "agent",
    "groups": "group",
    "notes": "note",
    "triggers": "trigger",
}
_LISTS = ("edges", "groups", "interrupt_before", "interrupt_after")


def same(a: object, b: object) -> bool:
    """Whether two values are equal, with `1` and `True` counted as different."""
    if a is b or a != b:
        return a is b
    if isinstance(a, Settings):
        return same(vars(a), vars(b))
    if isinstance(a, dict) and isinstance(b, dict):
        return all(same(value, b[key]) for key, value in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return all(map(same, a, b))
    return isinstance(a, bool) == isinstance(b, bool)


def sharing(old: Graph, new: Graph) -> Graph:
    """`new`, made of `old`'s own objects wherever the two agree."""
    edges = {edge: edge for edge in old.edges}
    update: dict[str, Any] = {"edges": [edges.get(edge, edge) for edge in new.edges]}
    for section in ("nodes", "state", "agents", "notes", "triggers"):
        known, parts = getattr(old, section), getattr(new, section).items()
        update[section] = {name: known[name] if same(known.get(name), part) else part for name, part in parts}
    return new.model_copy(update=update)


def merge(base: Graph, mine: Graph, theirs: Graph, prefer: Side = "mine") -> tuple[Graph, list[str]]:
    """Both sides' changes, and a sentence for each place where they clash. There, `prefer` wins."""
    clashes: list[str] = []
    namesakes: list[Note] = []

    def combine(was: Any, ours: Any, other: Any, path: tuple[str, ...]) -> Any:
        if same(was, ours):
            return other
        if same(was, other) or same(ours, other):
            return ours
        if type(was) is type(ours) is type(other):
            if isinstance(was, Settings) and not isinstance(was, BrokenNode | Termination):
                return ours.model_copy(update=combine(vars(was), vars(ours), vars(other), path))
            if isinstance(was, dict):
                keys = _in_order(list(other), list(ours))
                parts = {
                    k: combine(was.get(k, _ABSENT), ours.get(k, _ABSENT), other.get(k, _ABSENT), (*path, k))
                    for k in keys
                }
                return {key: part for key, part in parts.items() if part is not _ABSENT}
            if isinstance(was, list) and path[0] in _LISTS:
                counts = Counter(was), Counter(ours), Counter(other)
                return [
                    x for x in _in_order(other, ours) if not counts[0][x] or (counts[1][x] and counts[2][x])
                ]
        if path[0] == "layout":  # not worth asking the user
            return _ABSENT if _ABSENT in (ours, other) else ours if prefer == "mine" else other
        if path[0] == "notes" and path[2:] in (("at",), ("width",)):
            return ours if prefer == "mine" else other
        if path[0] == "notes" and len(path) == 2 and was is _ABSENT:  # two new notes that took one name
            namesakes.append(ours)
            return other
        clashes.append(_describe(path, was, ours, other))
        return ours if prefer == "mine" else other

    merged = combine(base, mine, theirs, ())
    for note in namesakes:
        merged = merged.model_copy(update={"notes": merged.notes | {free_name("note", merged.notes): note}})
    return merged, clashes


def _in_order(first: list[Any], second: list[Any]) -> list[Any]:
    """`first`, with what only `second` has placed after its neighbour there."""
    known, following, previous = set(first), dict[Any, list[Any]](), _ABSENT
    for item in second:
        if item in known:
            previous = item
        else:
            following.setdefault(previous, []).append(item)
    return following.pop(_ABSENT, []) + [x for item in first for x in (item, *following.pop(item, ()))]


def _describe(path: tuple[str, ...], was: object, ours: object, other: object) -> str:
    place = f'"{".".join(path)}"'
    if path[0] in _NOUNS:
        place = f'{_NOUNS[path[0]]} "{path[1]}"'
        setting = ".".join(part.rstrip("_") for part in path[2:])
        place = f'"{setting}" of the {place}' if path[2:] else f"The {place}"
    if _ABSENT in (ours, other):
        return f"{place} was removed {'here' if ours is _ABSENT else 'elsewhere'}, but also changed."
    if isinstance(ours, str | int | float) and isinstance(other, str | int | float):
        return f"{place} is {ours!r:.80} here and {other!r:.80} elsewhere."
    return f"{place} was {'added' if was is _ABSENT else 'changed'} both here and elsewhere."
