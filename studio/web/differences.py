"""Two values, line by line. The whole of each is compared, and only what is shown is cut short."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import Literal, NamedTuple

from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in, is_file
from studio.graph.merge import same
from studio.store.codec import plain
from studio.text.alignment import aligned
from studio.text.wording import counted
from studio.web.files.labels import label_of
from studio.web.forms.text_formats import VALUE

_CONTEXT = 2  # lines around a change
_AROUND = 60  # characters around a change within a line
_LONGEST = 2000  # characters shown of one line, or of one change within it
_UNSEEN = {ord("\r"): "␍"} | {code: f"<U+{code:04X}>" for code in (0xAD, 0x200B, 0x2060, 0xFEFF)}
_MOST_CHANGES = 40  # shown within one line
_ONE_LINE, _SHORT = 60, 100
_WORDS = re.compile(r"\w{1,24}|\s|.", re.DOTALL)
_canonical = json.JSONEncoder(sort_keys=True).encode

Span = tuple[Literal["text", "mark", "gap"], str]
Line = list[Span]


class Row(NamedTuple):
    old: Line | None
    new: Line | None
    differs: bool = True


class Fold(NamedTuple):
    """A stretch that is the same in both."""

    size: str  # as in "12 lines"
    rows: Iterable[Row]
    is_long: bool = True


def differences(old: Json, new: Json) -> Iterator[Row | Fold]:
    """Worked out as they are read. That can take a second, so read them in a thread."""
    spelling = _Spelling()
    if isinstance(old, list) and isinstance(new, list) and (old or new):
        yield from _of_items(old, new, spelling)
    elif is_file(old) or is_file(new):
        yield from _replaced(spelling.lines(old), spelling.lines(new))
    elif any(isinstance(old, kind) and isinstance(new, kind) for kind in (str, dict)):
        yield from _of_lines(spelling.lines(old), spelling.lines(new))
    else:
        yield from _replaced(spelling.lines(old), spelling.lines(new))


def line_differences(old: str, new: str) -> Iterator[Row | Fold]:
    return _of_lines(*(text.split("\n") if text else [] for text in (old, new)))


def one_sided(value: Json, *, is_new: bool) -> Iterator[Row]:
    """A value that the other side lacks."""
    lines = _Spelling().lines(value)
    yield from _replaced([], lines) if is_new else _replaced(lines, [])


def files_apart(old: Json, new: Json) -> tuple[list[FileValue], list[FileValue]]:
    """The files that only `old` has, and those that only `new` has."""
    a, b = ({(file["sha256"], file["name"]): file for file in files_in(value)} for value in (old, new))
    return [a[key] for key in a if key not in b], [b[key] for key in b if key not in a]


class _Spelling:
    """Writes values as lines, with the keys of all objects in one order."""

    def __init__(self) -> None:
        self._ranks: dict[str, int] = {}

    def lines(self, value: Json) -> list[str]:
        if isinstance(value, str):  # in quotes, if it could be taken for another value or for none
            return [VALUE.write(value)] if len(value) < _SHORT and "\n" not in value else value.split("\n")
        if is_file(value):
            return [_file_line(value)]
        value = self._ordered(value)
        if len(line := json.dumps(value, ensure_ascii=False)) <= _ONE_LINE:
            return [line]
        # Without commas, or adding an item would change the line above it too.
        return json.dumps(value, ensure_ascii=False, indent=2, separators=("", ": ")).split("\n")

    def _ordered(self, value: Json) -> Json:
        if is_file(value):
            return _file_line(value)
        if isinstance(value, dict):
            keys = sorted(value, key=lambda key: self._ranks.setdefault(key, len(self._ranks)))
            return {key: self._ordered(value[key]) for key in keys}
        return [self._ordered(item) for item in value] if isinstance(value, list) else value


def _file_line(file: FileValue) -> str:
    """With the start of its hash, since two files may have one name and one size."""
    return f"{label_of(file)} #{file['sha256'][:6]}"


def _of_items(old: list[Json], new: list[Json], spelling: _Spelling) -> Iterator[Row | Fold]:
    def lines(items: list[Json], places: range) -> Iterator[str]:
        return (line for at in places for line in spelling.lines(items[at]))

    # Most changes to a list add to its end, and need no key for the rest.
    pairs = enumerate(zip(old, new, strict=False))
    shared = next((at for at, pair in pairs if not same(*pair)), min(len(old), len(new)))
    keys = ([*[""] * shared, *map(_key, items[shared:])] for items in (old, new))
    for is_same, before, after in aligned(*keys):
        if is_same:
            is_long = len(list(islice(lines(old, before), 2 * _CONTEXT + 1))) > 2 * _CONTEXT
            yield Fold(counted(len(before), "item"), _kept(lines(old, before)), is_long)
        elif len(before) == len(after):
            for a, b in zip(before, after, strict=True):
                yield from _of_lines(spelling.lines(old[a]), spelling.lines(new[b]))
        elif before and after:
            yield from _of_lines(list(lines(old, before)), list(lines(new, after)))
        else:
            yield from _replaced(lines(old, before), lines(new, after))


def _key(item: Json) -> Hashable:
    return _canonical(item) if isinstance(item, dict | list) else (type(item) is bool, item)


def _of_lines(old: list[str], new: list[str]) -> Iterator[Row | Fold]:
    if old == new:  # values that differ can read alike, as one item of two lines and two items do
        yield from _replaced(old, new)
        return
    stretches = aligned(old, new)
    for number, (is_same, before, after) in enumerate(stretches):
        lines = old[before.start : before.stop]
        if not is_same:
            yield from _replaced(lines, new[after.start : after.stop])
            continue
        first, last = _CONTEXT if number else 0, len(lines) - (_CONTEXT if number + 1 < len(stretches) else 0)
        if last - first <= _CONTEXT:
            yield from _kept(lines, _SHORT * 3)
        else:
            yield from _kept(lines[:first], _SHORT * 3)
            yield Fold(counted(last - first, "line"), _kept(lines[first:last]))
            yield from _kept(lines[last:], _SHORT * 3)


def _kept(lines: Iterable[str], most: int = _LONGEST) -> Iterator[Row]:
    for line in lines:
        spans = _cut("text", line, most)
        yield Row(spans, spans, differs=False)


def _replaced(old: Iterable[str], new: Iterable[str]) -> Iterator[Row]:
    for a, b in zip_longest(old, new):
        if a is None or b is None:
            yield Row(None if a is None else _cut("text", a), None if b is None else _cut("text", b))
        else:
            yield _within(a, b)


def _within(old: str, new: str) -> Row:
    """Two lines, with the words that differ marked and long stretches between them left out."""
    shorter = range(min(len(old), len(new)))
    start = bisect_left(shorter, True, key=lambda at: not new.startswith(old[: at + 1]))
    end = bisect_left(range(len(shorter) - start), True, key=lambda at: not new.endswith(old[-at - 1 :]))
    # Only what lies between is cut into words, from the spaces around it.
    start = max(old.rfind(" ", max(start - _AROUND, 0), start) + 1, start - _AROUND)
    space = old.find(" ", len(old) - end, len(old) - end + _AROUND)
    end = max(end - _AROUND, 0) if space < 0 else len(old) - space
    a, b = (_WORDS.findall(line, start, len(line) - end) for line in (old, new))
    parts = [(True, old[:start], old[:start])]
    for is_same, before, after in aligned(a, b):
        parts.append((is_same, "".join(a[before.start : before.stop]), "".join(b[after.start : after.stop])))
    parts = _joined([*parts, (True, old[len(old) - end :], old[len(old) - end :])])
    is_alike = 3 * sum(len(text) for is_same, text, _ in parts if is_same) > max(len(old), len(new))
    if not is_alike and max(len(old), len(new)) <= _LONGEST:
        return Row(_cut("text", old), _cut("text", new))
    return Row(
        _spans([(is_same, text) for is_same, text, _ in parts]),
        _spans([(is_same, text) for is_same, _, text in parts]),
    )


def _joined(parts: list[tuple[bool, str, str]]) -> list[tuple[bool, str, str]]:
    """Makes one of neighbours of a kind. A lone space between two changes is part of the change."""
    joined: list[tuple[bool, list[str], list[str]]] = []
    for number, (is_same, old, new) in enumerate(parts):
        if is_same and old == " " and 0 < number < len(parts) - 1:
            is_same = parts[number - 1][0] or parts[number + 1][0]
        if joined and joined[-1][0] == is_same:
            joined[-1][1].append(old)
            joined[-1][2].append(new)
        elif old or new:
            joined.append((is_same, [old], [new]))
    return [(is_same, "".join(old), "".join(new)) for is_same, old, new in joined]


def _spans(parts: Sequence[tuple[bool, str]]) -> Line:
    line: Line = []
    is_long = sum(len(text) for _, text in parts) > _LONGEST // 2
    for number, (is_same, text) in enumerate(parts[: 2 * _MOST_CHANGES]):
        first, last = _AROUND if number else 0, len(text) - (_AROUND if number + 1 < len(parts) else 0)
        if is_same and is_long and last - first > _AROUND:
            gap: Span = "gap", f"… {counted(last - first, 'character')} the same …"
            line += [*_cut("text", text[:first]), gap, *_cut("text", text[last:])]
        else:
            line += _cut("text" if is_same else "mark", text)
    if more := sum(not is_same for is_same, _ in parts[2 * _MOST_CHANGES :]):
        line.append(("gap", f"… and {counted(more, 'more change')}"))
    elif rest := parts[2 * _MOST_CHANGES :]:
        line += _cut("text", rest[0][1], _AROUND)
    return line


def _cut(kind: Literal["text", "mark"], text: str, most: int = _LONGEST) -> Line:
    shown: Line = [(kind, plain(text[:most]).translate(_UNSEEN))] if text else []
    return shown + ([("gap", f"… {counted(len(text) - most, 'more character')}")] if len(text) > most else [])
