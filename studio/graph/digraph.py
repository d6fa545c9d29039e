"""Walks over a directed graph given as lists of successors. None of them recurses."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def postorder(
    successors: Mapping[T, Sequence[T]], roots: Iterable[T], within: Container[T] | None = None
) -> list[T]:
    """The vertices that the roots lead to, in depth-first postorder."""
    order: list[T] = []
    seen: set[T] = set()
    for root in roots:
        if root in seen:
            continue
        seen.add(root)
        stack = [(root, iter(successors[root]))]
        while stack:
            for vertex in stack[-1][1]:
                if vertex not in seen and (within is None or vertex in within):
                    seen.add(vertex)
                    stack.append((vertex, iter(successors[vertex])))
                    break
            else:
                order.append(stack.pop()[0])
    return order


def strong_components(successors: Mapping[T, Sequence[T]], members: Sequence[T]) -> list[list[T]]:
    """The largest sets of `members` that all reach one another, sources first (Kosaraju's method)."""
    sources: dict[T, list[T]] = {member: [] for member in members}
    for member in members:
        for target in successors[member]:
            if target in sources:
                sources[target].append(member)
    components = []
    unplaced = set(members)
    for root in reversed(postorder(successors, members, sources)):
        if root in unplaced:
            components.append(postorder(sources, [root], unplaced))
            unplaced.difference_update(components[-1])
    return components


def dominators(successors: Mapping[T, Sequence[T]], root: T) -> dict[T, T]:
    """Each vertex's immediate dominator: the last that every path to it passes. Dominators come first.

    This is the iterative method of Cooper, Harvey and Kennedy.
    """
    order = postorder(successors, [root])[::-1]
    number = {vertex: index for index, vertex in enumerate(order)}
    sources: list[list[int]] = [[] for _ in order]
    for index, vertex in enumerate(order):
        for target in successors[vertex]:
            sources[number[target]].append(index)
    above = {0: 0}
    changed = True
    while changed:
        changed = False
        for index in range(1, len(order)):
            # Deepest first, so that many sources along one chain cost one walk up it.
            common, *others = (source for source in reversed(sources[index]) if source in above)
            for other in others:
                while common != other:
                    if common > other:
                        common = above[common]
                    else:
                        other = above[other]
            if above.get(index) != common:
                above[index], changed = common, True
    return {order[index]: order[above[index]] for index in range(1, len(order))}
