"""A three-way merge of Python source, by lines.

Changes to different lines are both kept, even to neighbouring ones. Changes to the same lines clash.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Literal

Lines = tuple[str, ...]
Keep = Literal["mine", "theirs", "both"]

_DEFINITION = re.compile(r"^(?:async +def|def|class) +(\w+)", re.MULTILINE)
_MOST_COMPARED_EXACTLY = 1000  # lines. Beyond that, matching each blank line with each other is too slow.
_MOST_PAIRS = 100  # of old and new lines, in a change that is searched for edited lines
_LONGEST = 120  # characters of a line that are compared
_ALIKE = 0.6


@dataclass(frozen=True)
class Hunk:
    """The old text's lines from `start` up to `end`, counted from 0, become `lines`."""

    start: int
    end: int
    lines: Lines


@dataclass(frozen=True)
class Clash:
    """Lines that both sides changed, in different ways."""

    mine: Lines
    theirs: Lines
    line: int = field(default=1, compare=False)  # where it starts in my text; typing above it moves it


@dataclass(frozen=True)
class Merged:
    text: str  # with my side of each clash
    clashes: list[Clash]


def hunks(old: str, new: str) -> list[Hunk]:
    """The changes that turn one text into the other, in order."""
    before, after = old.split("\n"), new.split("\n")
    most = min(len(before), len(after))
    head = next((n for n in range(most) if before[n] != after[n]), most)
    tail = next((n for n in range(most - head) if before[-1 - n] != after[-1 - n]), most - head)
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    matcher = SequenceMatcher(None, before, after, autojunk=len(after) > _MOST_COMPARED_EXACTLY)
    return [
        Hunk(head + i, head + j, tuple(after[k:m]))
        for tag, i, j, k, m in matcher.get_opcodes()
        if tag != "equal"
    ]


def merge_lines(base: str, mine: str, theirs: str, choices: Mapping[Clash, Keep] | None = None) -> Merged:
    """Both sides' changes to `base`. The clashes that `choices` settles are not listed."""
    if mine in (base, theirs):
        return Merged(theirs, [])
    if theirs == base:
        return Merged(mine, [])
    lines, merged, clashes = base.split("\n"), list[str](), list[Clash]()
    changes = [
        [part for hunk in hunks(base, side) for part in _split(hunk, lines)] for side in (mine, theirs)
    ]
    if not theirs:  # Some editors empty a file as they begin to save it. That clashes with any change.
        changes = [[Hunk(0, len(lines), tuple(mine.split("\n")))], [Hunk(0, len(lines), ())]]
    passed = shift = 0
    for start, end, my_hunks, their_hunks in _regions(*changes):
        clash = Clash(
            _changed(lines, start, end, my_hunks), _changed(lines, start, end, their_hunks), start + shift + 1
        )
        merged += lines[passed:start]
        passed, shift = end, shift + len(clash.mine) - (end - start)
        if not their_hunks or clash.mine == clash.theirs:
            merged += clash.mine
        elif not my_hunks:
            merged += clash.theirs
        elif start == end and (both := _side_by_side(clash.mine, clash.theirs)):
            merged += both
        elif keep := (choices or {}).get(clash):
            merged += {"mine": clash.mine, "theirs": clash.theirs, "both": clash.mine + clash.theirs}[keep]
        else:
            merged += clash.mine
            clashes.append(clash)
    return Merged("\n".join(merged + lines[passed:]), clashes)


def _split(hunk: Hunk, lines: Sequence[str]) -> list[Hunk]:
    """Set each edited line apart from its neighbours, so that a clash takes in no more than it must."""
    start, end, new = hunk.start, hunk.end, hunk.lines
    if not 1 < (end - start) * len(new) <= _MOST_PAIRS:
        return [hunk] if end > start or new else []
    likeness, old_at, new_at = max(
        (SequenceMatcher(None, lines[i].strip()[:_LONGEST], line.strip()[:_LONGEST]).ratio(), i, k)
        for i in range(start, end)
        for k, line in enumerate(new)
    )
    if likeness < _ALIKE:
        return [hunk]
    before, after = Hunk(start, old_at, new[:new_at]), Hunk(old_at + 1, end, new[new_at + 1 :])
    return [*_split(before, lines), Hunk(old_at, old_at + 1, (new[new_at],)), *_split(after, lines)]


def _regions(mine: list[Hunk], theirs: list[Hunk]) -> Iterator[tuple[int, int, list[Hunk], list[Hunk]]]:
    """Each stretch of the base that is changed, with each side's changes to it."""
    ordered = sorted(
        [(hunk, 0) for hunk in mine] + [(hunk, 1) for hunk in theirs],
        key=lambda pair: (pair[0].start, pair[0].end),
    )
    sides: tuple[list[Hunk], list[Hunk]] = [], []
    start = end = 0
    for hunk, side in ordered:
        if not (hunk.start < end or any(_collide(other, hunk) for other in sides[1 - side][-1:])):
            if any(sides):
                yield start, end, *sides
            start, sides = hunk.start, ([], [])
        sides[side].append(hunk)
        end = max(end, hunk.end)
    if any(sides):
        yield start, end, *sides


def _collide(first: Hunk, second: Hunk) -> bool:
    """Whether two changes that do not overlap still cannot both be made."""
    if first.end != second.start:
        return False
    if first.start == second.end:  # Both insert at one place.
        return True
    # Lines that continue a block would join another one, if the block's head is removed.
    removes_head = len(first.lines) < first.end - first.start and not any(map(_is_indented, first.lines))
    return removes_head and _is_indented(next(filter(str.strip, second.lines), ""))


def _is_indented(line: str) -> bool:
    return line.startswith((" ", "\t"))


def _changed(lines: Sequence[str], start: int, end: int, changes: list[Hunk]) -> Lines:
    result: list[str] = []
    for hunk in changes:
        result += [*lines[start : hunk.start], *hunk.lines]
        start = hunk.end
    return (*result, *lines[start:end])


def _side_by_side(mine: Lines, theirs: Lines) -> Lines | None:
    """Two insertions at one place, if one of them is a new definition that can follow the other."""
    for first, second in ((mine, theirs), (theirs, mine)):
        before, definition = "\n".join(first).rstrip(), "\n".join(second).lstrip("\n")
        names = set(_DEFINITION.findall(definition))
        stands_alone = names and (definition.startswith("@") or _DEFINITION.match(definition))
        is_decorator = before.rpartition("\n")[2].startswith("@")
        if stands_alone and not is_decorator and names.isdisjoint(_DEFINITION.findall(before)):
            return first + second
    return None
