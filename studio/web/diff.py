"""What a step changed, as lines taken away and lines added."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Mapping
from difflib import SequenceMatcher
from itertools import islice, takewhile

from studio.graph.fields import Json
from studio.graph.merge import same
from studio.runtime.trace.history import Change
from studio.web.figures import counted
from studio.web.kit import Text, tag
from studio.web.values import as_text

DiffLine = tuple[str, str]  # a sign, which is "-", "+", " " or "…" for a remark, and the text

Changes = dict[str, list[DiffLine]]
_MOST_CHARACTERS, _MOST_LINES, _CONTEXT = 4000, 80, 2
_MOST_WRITTEN, _MOST_CHANGED = 30, 100  # channels


def changed_lines(old: Json, new: Json) -> list[DiffLine]:
    if type(old) is type(new) and old == new:
        return [("…", "written, but the same as before")]
    lead: list[DiffLine] = []
    if old is not None and type(old) is not type(new) and as_text(old, 100) == as_text(new, 100):
        old, new = (json.dumps(each) if isinstance(each, str) else each for each in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        old, new = _unlike(old, new) or None, _unlike(new, old) or None
    elif isinstance(old, list) and isinstance(new, list):
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
        lead = [("…", f"{counted(shared, 'item')} as before")] if shared else []
        return (lead + _compared(_item_lines(old[shared:]), _item_lines(new[shared:])))[: _MOST_LINES + 1]
    elif isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _MOST_CHARACTERS:
        shared = bisect_left(range(len(old)), True, key=lambda at: not new.startswith(old[: at + 1]))
        if (skipped := max(old.rfind("\n", 0, shared) + 1, shared - 200)) > 0:
            old, new = old[skipped:], new[skipped:]
            lead = [("…", f"{counted(skipped, 'character')} as before")]
    after = _lines(new) or ([] if isinstance(old, dict) else [json.dumps(new)])
    return lead + _compared(_lines(old), after)


def _unlike(these: dict[str, Json], those: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in these.items() if key not in those or those[key] != value}


def _lines(value: Json) -> list[str]:
    return [] if value is None else as_text(value, _MOST_CHARACTERS).splitlines()


def _item_lines(items: list[Json]) -> list[str]:
    lines = (line for item in items for line in as_text(item, _MOST_CHARACTERS).splitlines() or ['""'])
    return list(islice(lines, 2 * _MOST_LINES))


def _compared(old: list[str], new: list[str]) -> list[DiffLine]:
    lines: list[DiffLine] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines += [("…", "")] if lines else []
        for operation, a, b, c, d in group:
            if operation == "equal":
                lines += [(" ", line) for line in old[a:b]]
            else:
                lines += [("-", line) for line in old[a:b]] + [("+", line) for line in new[c:d]]
    if len(lines) >= _MOST_LINES or not lines:
        return [*lines[: _MOST_LINES - 1], ("…", "The State tab has the whole value.")]
    return lines


def changes_of(change: Change) -> Changes:
    """The diff of each channel that a step wrote. Large values are slow, so call it in a thread."""
    seen, writes, after = change
    return _diffs(seen, after, list(dict.fromkeys(channel for channel, *_ in writes)), _MOST_WRITTEN)


def changes_between(old: Mapping[str, Json], new: Mapping[str, Json]) -> Changes:
    """The diff of each value that differs. Large values are slow, so call it in a thread."""
    names = [name for name in {**new, **old} if not same(old.get(name), new.get(name))]
    return _diffs(old, new, names, _MOST_CHANGED)


def _diffs(old: Mapping[str, Json], new: Mapping[str, Json], names: list[str], most: int) -> Changes:
    changes = {name: changed_lines(old.get(name), new.get(name)) for name in names[:most]}
    if more := len(names) - len(changes):
        changes[f"and {counted(more, 'more channel')}"] = []
    return changes


def draw_changes(changes: Changes) -> None:
    with tag("div", "s-code s-diff", tabindex="0"):
        for name, lines in changes.items():
            Text(as_text(name, 200), "s-diff-name")
            for sign, text in lines:
                Text(text, tag={"-": "del", "+": "ins"}.get(sign, "div"), data_sign=sign)
