"""What a step changed, as lines taken away and lines added."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby, islice

from studio.graph.fields import Json
from studio.graph.file_values import FileValue, is_file
from studio.graph.merge import same
from studio.runtime.trace.history import Change
from studio.web.differences import Fold, Line, Row, differences, files_apart, line_differences, one_sided
from studio.web.figures import counted
from studio.web.files.chip import file_chips
from studio.web.kit import Text, tag
from studio.web.values import as_text

# A sign, which is "-", "+", " " or "…" for a remark, and the text or the files that went or came.
DiffLine = tuple[str, str | list[FileValue]]

Changes = dict[str, list[DiffLine]]
_MOST_LINES = 80
_MOST_WRITTEN, _MOST_CHANGED = 30, 100  # channels


def changed_lines(old: Json, new: Json) -> list[DiffLine]:
    if same(old, new):
        return [("…", "written, but the same as before")]
    gone, come = files_apart(old, new)
    files: list[DiffLine] = [(sign, some) for sign, some in (("-", gone), ("+", come)) if some]
    # Nothing more is to be said of a file that was set, replaced or removed, or of a new list of files.
    is_set = all(each is None or is_file(each) for each in (old, new))
    is_filled = old in (None, []) and new == come
    return files if files and (is_set or is_filled) else [*_text_lines(old, new), *files]


def _text_lines(old: Json, new: Json) -> list[DiffLine]:
    if isinstance(old, dict) and isinstance(new, dict) and not (is_file(old) or is_file(new)):
        old, new = _unlike(old, new) or None, _unlike(new, old)
        if not new:
            return _signed(one_sided(old, is_new=False))
    return _signed(one_sided(new, is_new=True) if old is None else differences(old, new))


def text_lines(old: str, new: str) -> list[DiffLine]:
    """Of two texts, which need no quotes however short they are."""
    if old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    return _signed(line_differences(old, new), "The debugger has the whole text.")


def _unlike(these: dict[str, Json], those: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in these.items() if key not in those or not same(those[key], value)}


def _signed(rows: Iterable[Row | Fold], rest: str = "The State tab has the whole value.") -> list[DiffLine]:
    lines: list[DiffLine] = []
    first = list(islice(rows, _MOST_LINES + 1))
    for differs, group in groupby(first, lambda each: isinstance(each, Row) and each.differs):
        added: list[DiffLine] = []
        for each in group:
            if len(lines) + len(added) >= _MOST_LINES:
                return [*lines, *added, ("…", rest)]
            if isinstance(each, Fold):
                lines.append(("…", f"{each.size} as before"))
                continue
            if each.old is not None:
                lines.append(("-" if differs else " ", _text(each.old)))
            if each.new is not None and differs:
                added.append(("+", _text(each.new)))
        lines += added
    return lines


def _text(line: Line) -> str:
    return "".join(text for _, text in line)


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
            draw_lines(lines)


def draw_lines(lines: Iterable[DiffLine]) -> None:
    for sign, text in lines:
        kind = {"-": "del", "+": "ins"}.get(sign, "div")
        if isinstance(text, str):
            Text(text, tag=kind, data_sign=sign)
        else:
            with tag(kind, "s-diff-files", data_sign=sign):
                file_chips(text)
