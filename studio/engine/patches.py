"""A long value, told by how it differs from another.

A patch lists the pieces of the new value in order, so it keeps the order of keys too. The entries of a value
are the characters of a text, the items of a list, or an object's keys with their values.

    [start, stop]                  these entries of the old value
    {"new": entries}               entries that the old value lacks, as a text, a list or an object
    {"at": place, "patch": patch}  one entry of the old value, itself patched

Patches are stored, so this is a format kept for good.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from itertools import compress, count
from operator import is_not
from typing import Any, TypeAlias

from studio.engine.values import FrozenDict, FrozenList, restored, size_of
from studio.graph.fields import Json

Patch: TypeAlias = list[Any]

_WORTH_ENTERING = 256  # a smaller entry that has changed is given whole
_SAMPLES = 9


def patch_between(old: Json, new: Json) -> Patch | None:
    """What makes exactly `new` out of `old`, unless that would save less than half of it."""
    if type(old) is not type(new) or size_of(new) <= _WORTH_ENTERING:
        return None
    if old is new:
        return [[0, len(old)]]
    if (len(old) if type(old) is FrozenDict else size_of(old) / 4) > size_of(new):
        return None  # the search would cost more than storing it does
    if type(new) is str:
        patch = _text_patch(old, new)
    else:
        patch = _list_patch(old, new) if type(new) is FrozenList else _object_patch(old, new)
    return patch if patch and size_of(restored(patch)) < size_of(new) / 2 else None


def patched(old: Json, patch: Patch) -> Json:
    if patch == [[0, len(old)]]:
        return old
    is_object = type(old) is FrozenDict
    entries = list(old.items()) if is_object else old
    parts: list[Any] = []
    for piece in patch:
        if isinstance(piece, list):
            parts.append(entries[piece[0] : piece[1]])
        elif "new" in piece:
            parts.append(piece["new"].items() if is_object else piece["new"])
        elif is_object:
            key, item = entries[piece["at"]]
            parts.append([(key, patched(item, piece["patch"]))])
        else:
            parts.append([patched(entries[piece["at"]], piece["patch"])])
    if type(old) is str:
        return "".join(parts)
    joined = [entry for part in parts for entry in part]
    return restored(dict(joined) if is_object else joined)


def _identical(a: Json, b: Json) -> bool:
    """Stricter than `==`, to which 1, 1.0 and True are the same, as are two orders of keys."""
    return a is b or (a == b and (type(a) is str or repr(a) == repr(b)))


def _text_patch(old: str, new: str) -> Patch:
    try:
        old.encode()
    except UnicodeEncodeError:  # two halves of a surrogate pair are read back as one character
        return []
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    return [[0, head], {"new": new[head : len(new) - tail]}, [len(old) - tail, len(old)]]


def _shared_start(a: str, b: str) -> int:
    return bisect_left(range(1, min(len(a), len(b)) + 1), True, key=lambda end: not a.startswith(b[:end]))


def _object_patch(old: FrozenDict, new: FrozenDict) -> Patch:
    patch: Patch = []
    places = dict(zip(old, count()))
    for key, item in new.items():
        if key in old and _identical(old[key], item):
            _keep(patch, places[key], places[key] + 1)
        elif key in old and (inner := patch_between(old[key], item)):
            patch.append({"at": places[key], "patch": inner})
        else:
            _new_entries(patch, {})[key] = item
    return patch


def _list_patch(old: FrozenList, new: FrozenList) -> Patch:
    samples = new[:: len(new) // _SAMPLES + 1]
    if not any(item in old for item in samples) and max(map(size_of, new)) <= _WORTH_ENTERING:
        return []  # as for another embedding, which is quicker to store than to go through
    head = _shared_items(old, new)
    tail = _shared_items(old[head:][::-1], new[head:][::-1])
    patch: Patch = []
    _keep(patch, 0, head)
    between = new[head : len(new) - tail]
    for item, (place, is_same) in zip(between, _origins(old[head : len(old) - tail], between), strict=True):
        place += head
        if is_same:
            _keep(patch, place, place + 1)
        elif place < len(old) and (inner := patch_between(old[place], item)):
            patch.append({"at": place, "patch": inner})
        else:
            _new_entries(patch, []).append(item)
    _keep(patch, len(old) - tail, len(old))
    return patch


def _shared_items(a: list[Json], b: list[Json]) -> int:
    """How many items the lists begin with alike. Most are the very same objects, which are passed quickly."""
    others = compress(count(), map(is_not, a, b))
    return next((place for place in others if not _identical(a[place], b[place])), min(len(a), len(b)))


def _origins(old: list[Json], new: list[Json]) -> Iterator[tuple[int, bool]]:
    """For each new item, the place of the old one that it most likely comes from, and whether it is the same.

    That is the place after the last item's, unless the item is found where it was, or has moved.
    """
    expected, unique = 0, _unique_places(old) if len(old) > 1 else {}
    for own, item in enumerate(new):
        place: int | None = expected
        if not _is_at(old, expected, item):
            likely = (unique.get(_mark(item), own), own) if unique else (own,)
            place = next((each for each in likely if _is_at(old, each, item)), None)
        yield (expected, False) if place is None else (place, True)
        expected = (expected if place is None else place) + 1


def _is_at(items: list[Json], place: int, item: Json) -> bool:
    return place < len(items) and _identical(items[place], item)


def _unique_places(items: list[Json]) -> dict[Hashable, int]:
    """An item that occurs twice does not tell how far its neighbours have moved."""
    places: dict[Hashable, int] = {}
    for place, mark in enumerate(map(_mark, items)):
        places[mark] = -1 if mark in places else place
    return {mark: place for mark, place in places.items() if place >= 0}


def _mark(item: Json) -> Hashable:
    return repr(item) if isinstance(item, dict | list) else item


def _keep(patch: Patch, start: int, stop: int) -> None:
    if patch and type(last := patch[-1]) is list and last[1] == start:
        last[1] = stop
    elif start < stop:
        patch.append([start, stop])


def _new_entries(patch: Patch, empty: Any) -> Any:
    """The new entries that the patch ends in, to add to."""
    if not patch or "new" not in patch[-1]:
        patch.append({"new": empty})
    return patch[-1]["new"]
