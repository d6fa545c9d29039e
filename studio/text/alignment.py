"""Lining up two long sequences in bounded time.

`difflib` takes minutes on a long list that repeats itself. This is Myers's search for the fewest changes,
made in stages. What it has no time left for counts as changed, so nothing is wrongly called the same.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

_STAGE = 256  # changes, after which the search goes on from the furthest point that it has reached
_EFFORT, _EFFORT_FOR_EACH = 6_000_000, 2  # comparisons
_TRY = 25  # as many take as long as trying one more way

_Match = tuple[int, int, int]  # where it begins in each sequence, and its length


class Stretch(NamedTuple):
    is_same: bool
    old: range
    new: range


def aligned(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Stretch]:
    """Stretches that cover both sequences, in order. They are the same and changed by turns."""
    stretches, x, y = [], 0, 0
    for a, b, length in (*_matches(old, new), (len(old), len(new), 0)):
        if (a, b) != (x, y):
            stretches.append(Stretch(False, range(x, a), range(y, b)))
        x, y = a + length, b + length
        if length and stretches and stretches[-1].is_same:
            _, before, after = stretches.pop()
            a, b = before.start, after.start
        if length:
            stretches.append(Stretch(True, range(a, x), range(b, y)))
    return stretches


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[_Match]:
    start, end, most = 0, 0, min(len(old), len(new))
    while start < most and old[start] == new[start]:
        start += 1
    while start + end < most and old[-1 - end] == new[-1 - end]:
        end += 1
    yield 0, 0, start
    # What only one side has cannot match, and would only slow the search.
    both = set(old[start : len(old) - end]).intersection(new[start : len(new) - end])
    xs = [at for at in range(start, len(old) - end) if old[at] in both]
    ys = [at for at in range(start, len(new) - end) if new[at] in both]
    for x, y, length in _searched([old[at] for at in xs], [new[at] for at in ys]):
        first = 0
        for at in range(1, length + 1):
            if at == length or xs[x + at] - xs[x + at - 1] > 1 or ys[y + at] - ys[y + at - 1] > 1:
                yield xs[x + first], ys[y + first], at - first
                first = at
    yield len(old) - end, len(new) - end, end


class _Reach(NamedTuple):
    """How far a way through both sequences has come. It ends in a match of `length`."""

    x: int
    y: int
    length: int
    before: _Reach | None


def _searched(a: list[Hashable], b: list[Hashable]) -> Iterator[_Match]:
    effort, x, y = _EFFORT + _EFFORT_FOR_EACH * (len(a) + len(b)), 0, 0
    while x < len(a) and y < len(b) and effort > 0:
        reach, effort = _stage(a, b, _Reach(x, y, 0, None), effort)
        x, y, found = reach.x, reach.y, []
        while reach.before is not None:
            found.append((reach.x - reach.length, reach.y - reach.length, reach.length))
            reach = reach.before
        yield from reversed(found)


def _stage(a: list[Hashable], b: list[Hashable], start: _Reach, effort: int) -> tuple[_Reach, int]:
    """The way that comes furthest with one stage's changes, and the effort that is left."""
    n, m = len(a), len(b)
    starts, best = {start.x - start.y: (start.x, start)}, start  # by diagonal
    for _ in range(_STAGE):
        following: dict[int, tuple[int, _Reach]] = {}
        for diagonal, (first, before) in starts.items():
            x, y = first, first - diagonal
            while x < n and y < m and a[x] == b[y]:
                x, y = x + 1, y + 1
            reach = _Reach(x, y, x - first, before)
            effort -= _TRY + reach.length
            if x + y > best.x + best.y:
                best = reach
            for to, at, fits in ((diagonal + 1, x + 1, x < n), (diagonal - 1, x, y < m)):
                if fits and (to not in following or following[to][0] < at):
                    following[to] = at, reach
        if (best.x, best.y) == (n, m) or effort <= 0:
            break
        starts = following
    return best, effort
