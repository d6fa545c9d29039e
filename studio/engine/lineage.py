"""Which steps led to which, and the state where branches meet.

All steps have a canonical order: depth first, each fork's edges in order, a join after the last branch that
reached it. A state is the fold of the steps that led to it, in that order, so timing never shows in it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from typing import TypeAlias

from studio.engine.channels import Channels
from studio.engine.values import State
from studio.engine.writes import Write, folded
from studio.graph.fields import Json

Link: TypeAlias = tuple["Origin", int]  # a step, and which of its ways out
Private: TypeAlias = Mapping[str, object]  # for each name that is a map item's own, which item's
Edits: TypeAlias = Mapping[str, tuple[int, Json]]  # for each edited channel, when and to what


@dataclass(slots=True, eq=False)
class Origin:
    """A finished step, as far as later states depend on it."""

    number: int  # in the order of commits
    node: str | None
    parents: Sequence[Link]  # in canonical order; the step is placed after the last
    writes: Sequence[Write]
    private: Private
    state: State | None  # kept only where a fold may have to start


@dataclass(slots=True)
class MergeResult:
    state: State
    order: list[int]  # the places of the given links, in canonical order
    reduced: dict[str, Json] = field(default_factory=dict)  # what custom reducers made of it
    clashes: list[tuple[str, Origin, Origin]] = field(default_factory=list)  # channel, loser, winner


def merge_branches(
    links: Sequence[Link], private: Private, edits: Edits, channels: Channels | None
) -> MergeResult:
    """Fold the branches that end in `links`, for a reader to whom the names in `private` are visible."""
    base, region = _since_common_origin(links, private)
    assert base.state is not None
    steps, order = _in_order(base, region, links)
    values = {name: value for name, (number, value) in edits.items() if number > base.number}
    by_channel: dict[str, list[tuple[Origin, Write]]] = {}
    for step in steps:
        for write in step.writes:
            name, _, _, _ = write
            if step.private.get(name) is private.get(name) and (
                name not in edits or edits[name][0] < step.number
            ):
                by_channel.setdefault(name, []).append((step, write))

    merged = MergeResult(base.state, order)
    for name, entries in by_channel.items():
        value = values[name] if name in values else base.state.get(name)
        writes = [write for _, write in entries]
        if any(operation == "edit" for _, operation, _, _ in writes):
            writes = _with_edits_resolved(entries, base)
        if channels and channels.can_reduce(name):
            for write in writes:
                _, operation, operand, _ = write
                value = (
                    channels.reduce(name, value, operand) if operation == "custom" else folded(value, [write])
                )
            values[name] = merged.reduced[name] = value
        else:
            values[name] = folded(value, writes)
        if channels:
            if name in channels.schemas and len(writes) > 1:  # each fits, but together they may not
                channels.schemas[name].check("Parallel branches together", values[name], base.state.get(name))
            merged.clashes.extend(_clash(name, [step for step, write in entries if _replaces(write)]))
    merged.state = base.state.changed(values)
    return merged


def _replaces(write: Write) -> bool:
    _, operation, _, addition = write
    return operation == "replace" or (operation == "edit" and addition is None)


def _with_edits_resolved(entries: list[tuple[Origin, Write]], base: Origin) -> list[Write]:
    """Order one channel's writes so that an edit drops only those that its author saw.

    An edit that only adds counts as that addition. Of the other edits the last wins, and is folded first.
    """
    replacing = [(step, write) for step, write in entries if _replaces(write)][-1:]
    seen = {earlier for step, _ in replacing for earlier in _ancestors(step, base.number)}
    writes = [write for _, write in replacing]
    for step, write in entries:
        if step not in seen and not _replaces(write):
            _, operation, _, addition = write
            writes.append(addition if operation == "edit" else write)
    return writes


def _since_common_origin(links: Sequence[Link], private: Private) -> tuple[Origin, list[Origin]]:
    """The latest step that all the branches pass and whose state is kept, and the steps since."""
    seen = {step for step, _ in links}
    frontier = [(-step.number, step) for step in seen]
    heapify(frontier)
    region: list[Origin] = []
    while True:
        step = heappop(frontier)[1]
        if not frontier and step.state is not None and step.private is private:
            return step, region
        region.append(step)
        for parent, _ in step.parents:
            if parent not in seen:
                seen.add(parent)
                heappush(frontier, (-parent.number, parent))


def _in_order(base: Origin, region: list[Origin], links: Sequence[Link]) -> tuple[list[Origin], list[int]]:
    below: dict[Origin, list[tuple[int, Origin | int]]] = {}
    for step in region:
        parent, way = step.parents[-1]
        below.setdefault(parent, []).append((way, step))
    for place, (parent, way) in enumerate(links):
        below.setdefault(parent, []).append((way, place))
    steps: list[Origin] = []
    order: list[int] = []
    pending: list[Origin | int] = [base]
    while pending:
        item = pending.pop()
        if isinstance(item, int):
            order.append(item)
        else:
            steps.append(item)
            pending.extend(child for _, child in sorted(below.get(item, ()), reverse=True))
    return steps[1:], order


def _clash(name: str, replacers: list[Origin]) -> Iterator[tuple[str, Origin, Origin]]:
    """Find the last step that replaced a value which a parallel branch had replaced too."""
    for index in range(len(replacers) - 1, 0, -1):
        earlier, later = replacers[index - 1], replacers[index]
        if earlier not in _ancestors(later, earlier.number):
            yield name, earlier, later
            return


def _ancestors(step: Origin, oldest: int) -> set[Origin]:
    """The steps that led to this one, back to the one of that number."""
    pending, found = [step], set()
    while pending:
        for parent, _ in pending.pop().parents:
            if parent.number >= oldest and parent not in found:
                found.add(parent)
                pending.append(parent)
    return found
