"""Writes, and how they fold into a value.

A write names its own operation, so a journal can be read without the graph and without user code:

    (channel, "replace" | "merge" | "add", value, None)
    (channel, "append" | "extend", value, what to keep: None, a number of items, or {"messages": a number})
    (channel, "custom", value, the reducer's result)
    (channel, "edit", value, the write that adds as much, or None)

An edit is an answer's new value for a channel that has a reducer. It replaces only what its branch saw.

A long value is stored by how it differs from the one that its step saw. It is made whole again as the step
is read, so a join never meets these forms:

    (channel, "grow", the new part, None)             a replacement that only lengthens the value
    (channel, "patch", a patch, (operation, extra))   any other write that is much like the value
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby, takewhile
from operator import is_
from typing import Any, TypeAlias

from studio.engine.patches import patch_between, patched
from studio.engine.values import FrozenDict, FrozenList, State, depth_of, restored, size_of
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.merge import same

Write: TypeAlias = tuple[str, str, Json, Any]
Keep: TypeAlias = int | Mapping[str, int] | None

_WORTH_SHARING = 512
WORTH_PATCHING = 4_000  # more, since the event of a patch is worked out by a replay
_put = dict.__setitem__


def written(state: State, writes: Sequence[Write]) -> State:
    if not writes:
        return state
    after = type(state)(state)
    for channel, operation, value, extra in writes:
        if operation != "replace":
            value = _combined(after.get(channel), operation, (value,), extra)
        _put(after, channel, value)
    return after


def folded(value: Json, writes: Sequence[Write]) -> Json:
    """One channel's value after many writes. Similar ones are applied together, to copy it only once."""
    for (operation, single), group in groupby(writes, _likeness):
        if single:
            for _, _, operand, extra in group:
                value = _combined(value, operation, (operand,), extra)
        else:
            value = _combined(value, operation, [operand for _, _, operand, _ in group], None)
    return value


def _likeness(write: Write) -> tuple[str, bool]:
    _, operation, _, extra = write
    return operation, extra is not None


def _combined(old: Json, operation: str, values: Sequence[Json], extra: Any) -> Json:
    # A write was checked against the value that its branch saw. Another branch may have left one of
    # another type, and a fold must not fail, so that one counts as empty.
    if operation == "append":
        return kept(_extended(old, values), extra)
    if operation == "extend":
        return kept(_extended(old, [item for value in values for item in value]), extra)
    if operation == "add":
        total = old if type(old) in (int, float) else 0
        for value in values:  # not sum(), whose rounding differs between versions of Python
            total += value
        return total
    if operation == "merge":
        return _merged(old, values)
    return extra if operation == "custom" else values[-1]


def _extended(old: Json, items: Sequence[Json]) -> FrozenList:
    if type(old) is not FrozenList:
        old = restored([])
    new = FrozenList(old)
    list.extend(new, items)
    new.size = old.size + sum(map(size_of, items))
    new.depth = max(old.depth, max(map(depth_of, items), default=0) + 1)
    return new


def _merged(old: Json, values: Sequence[Json]) -> FrozenDict:
    if type(old) is not FrozenDict:
        old = restored({})
    changes: dict[str, list[Json]] = {}
    for value in values:
        for key, item in value.items():
            if type(item) is FrozenDict:
                changes.setdefault(key, [old.get(key)]).append(item)
            else:
                changes[key] = [item]
    new = FrozenDict(old)
    new.size, new.depth = old.size, old.depth
    for key, (item, *later) in changes.items():
        item = _merged(item, later) if later else item
        new.size += size_of(item) - (size_of(old[key]) if key in old else -len(key))
        new.depth = max(new.depth, depth_of(item) + 1)
        _put(new, key, item)
    return new


def keep_of(channel: Channel) -> Keep:
    return {"messages": channel.keep} if channel.keep and channel.type == "messages" else channel.keep


def kept(items: Json, keep: Keep) -> Json:
    """What is left of a list. Journals are replayed through this, so no rule here may ever change."""
    if keep is None or type(items) is not FrozenList:
        return items
    if isinstance(keep, int):
        return items if len(items) <= keep else _extended(None, items[_start_of_last(items, keep) :])
    return items if len(items) <= keep["messages"] else _extended(None, _trimmed(items, keep["messages"]))


def _trimmed(messages: Sequence[Json], keep: int) -> list[Json]:
    """The opening system messages, and then the last messages from a user's on, as models require.

    If the cut falls within a turn, the user's message that began the turn takes one of the places.
    """
    rules = list(takewhile(lambda message: _role(message) in ("system", "developer"), messages))
    talk = messages[len(rules) :]
    if len(talk) <= keep:
        return list(messages)
    start = _start_of_last(talk, keep)
    users = [at for at, message in enumerate(talk) if _role(message) in ("user", "human")]
    if start in users or not users or start < users[0]:
        return [*rules, *talk[start:]]
    start = _start_of_last(talk, max(keep - 1, 1))
    opening = max(at for at in users if at <= start)
    return [*rules, talk[opening], *talk[max(start, opening + 1) :]]


def _start_of_last(items: Sequence[Json], keep: int) -> int:
    """Where the last `keep` items start, but never at a tool's result whose call would be cut off.

    Such results are dropped too. If that would leave nothing, their call is kept instead.
    """
    start = len(items) - keep
    while start < len(items) and _role(items[start]) == "tool":
        start += 1
    if start == len(items):
        start -= keep
        while start > 0 and _role(items[start]) == "tool":
            start -= 1
    return start


def _role(item: Json) -> Json:
    return item.get("role") if type(item) is FrozenDict else None


def edit_of(name: str, old: Json, new: Json, keep: Keep) -> Write:
    """The write for an edit. If it only adds, it holds the addition too, to merge with other branches."""
    addition: Write | None = None
    if type(new) is FrozenList and (old is None or type(old) is FrozenList):
        addition = name, "extend", restored(new[len(old or ()) :]), keep
    elif type(new) is FrozenDict and (old is None or type(old) is FrozenDict):
        addition = name, "merge", _changed_keys(old or {}, new), None
    return name, "edit", new, addition if addition and same(folded(old, [addition]), new) else None


def _changed_keys(old: Mapping[str, Json], new: Mapping[str, Json]) -> Json:
    changed = {}
    for key, item in new.items():
        if key not in old or not same(old[key], item):
            is_nested = type(old.get(key)) is type(item) is FrozenDict
            changed[key] = _changed_keys(old[key], item) if is_nested else item
    return restored(changed)


def updates_of(writes: Sequence[Sequence[Any]]) -> dict[str, Json]:
    return {channel: value for channel, operation, value, _ in writes if operation not in ("grow", "patch")}


def packed(writes: Sequence[Write], seen: Mapping[str, Json]) -> list[Write]:
    """The writes as they are stored, given the state that their step saw."""
    stored = []
    for write in writes:
        channel, operation, value, extra = write
        if operation == "custom":
            write = (channel, operation, value, _difference(seen.get(channel), extra))
        if operation not in ("append", "extend", "add") and size_of(value) > _WORTH_SHARING:
            write = _shortened(write, seen.get(channel))
        stored.append(write)
    return stored


def _shortened(write: Write, old: Json) -> Write:
    channel, operation, value, extra = write
    how, change = _difference(old, value, may_grow=operation == "replace")
    if how == "replace":
        return write
    return channel, how, change, (operation, extra) if how == "patch" else None


def unpatched(stored: Sequence[Any], seen: Mapping[str, Json]) -> Sequence[Any]:
    """A stored write, with its whole value in the place of a patch."""
    channel, operation, value, extra = stored
    return [channel, extra[0], patched(seen[channel], value), extra[1]] if operation == "patch" else stored


def unpacked(stored: Sequence[Sequence[Any]], seen: Mapping[str, Json]) -> list[Write]:
    writes: list[Write] = []
    for write in stored:
        channel, operation, value, extra = unpatched(write, seen) if write[1] == "patch" else write
        if operation == "grow":
            operation, value = "replace", _grown(seen[channel], value)
        elif operation == "custom":
            how, result = extra
            rebuilt = _grown if how == "grow" else patched
            extra = restored(result) if how == "replace" else rebuilt(seen[channel], result)
        elif operation == "edit" and extra:
            (extra,) = unpacked([extra], seen)
        writes.append((channel, operation, restored(value), extra))
    return writes


def _difference(old: Json, new: Json, *, may_grow: bool = True) -> tuple[str, Json]:
    if type(old) is type(new) and size_of(old) > _WORTH_SHARING:
        if may_grow and (more := _growth(old, new)) is not None:
            return "grow", more
        if size_of(new) > WORTH_PATCHING and (patch := patch_between(old, new)):
            return "patch", patch
    return "replace", new


def _growth(old: Json, new: Json) -> Json:
    """What `new` has after all of `old`, or `None` if it does not begin with that."""
    if isinstance(old, str):
        return new[len(old) :] if new.startswith(old) else None
    if len(new) < len(old) or not all(map(is_, old, new)):
        return None
    if isinstance(old, list):
        return new[len(old) :]
    is_kept = all(map(is_, old.values(), new.values()))
    return {key: new[key] for key in list(new)[len(old) :]} if is_kept else None


def _grown(old: Json, more: Json) -> Json:
    if isinstance(old, str):
        return old + more
    return _extended(old, restored(more)) if isinstance(old, list) else _merged(old, [restored(more)])
