"""Tells which entry of a file each new entry is, so that it keeps that one's place and comments."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from difflib import SequenceMatcher

from studio.graph.fields import Json
from studio.graph.files.yaml_reader import YamlNode
from studio.graph.merge import same

_MOST_PAIRS = 10_000  # to compare for likeness. Beyond that, changed items are paired in order.


@dataclass(frozen=True)
class Part:
    """An entry of the new text: the file's entry at `index`, if it has one, changed from `old` to `new`."""

    index: int | None
    key: str | None
    old: Json
    new: Json


def _alike(old: Json, new: Json, was: str, now: str) -> bool:
    """Whether the values are the same but for a few settings, or for mentions of the renamed key."""
    if isinstance(old, dict) and isinstance(new, dict) and old:
        return 2 * sum(_alike(value, new.get(key), was, now) for key, value in old.items()) > len(old)
    names = "|".join(map(re.escape, sorted((was, now), key=len, reverse=True)))
    word = re.compile(rf"(?<!\w)(?:{names})(?!\w)")
    if isinstance(old, str) and isinstance(new, str):
        return word.sub("", old) == word.sub("", new)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_alike(a, b, was, now) for a, b in zip(old, new, strict=True))
    return bool(old == new)


def mapping_parts(node: YamlNode, old: dict[str, Json], new: dict[str, Json]) -> list[Part] | None:
    """`None` if the mapping cannot be edited entry by entry."""
    places = {key.text: index for index, key in enumerate(node.keys)}
    if any(key not in new and key not in places for key in old):
        return None  # It came from a `<<`, so it has no line to remove.
    renamed = {
        was: now
        for tag, i, j, k, m in SequenceMatcher(None, list(old), list(new), autojunk=False).get_opcodes()
        if tag == "replace"
        for was, now in zip(list(old)[i:j], list(new)[k:m], strict=False)
        if was not in new and now not in old and now not in places and _alike(old[was], new[now], was, now)
    }
    kept: dict[str, Part] = {}
    for key, index in places.items():
        value, now = old.get(key, node.items[index].value), renamed.get(key, key)
        if now in new or key not in old:  # A default that the file spells out is in neither.
            kept[now] = Part(index, now, value, new.get(now, value))
    following: dict[str | None, list[Part]] = {}
    previous = None
    for key, value in new.items():
        if key in kept:
            previous = key
        elif key not in old or not same(old[key], value):
            following.setdefault(previous, []).append(Part(None, key, None, value))
    return following.get(None, []) + [
        x for key, part in kept.items() for x in (part, *following.get(key, ()))
    ]


def list_parts(old: list[Json], new: list[Json]) -> list[Part]:
    is_position = len(old) == len(new) == 2 and all(isinstance(each, int | float) for each in new)
    sources = {0: 0, 1: 1} if is_position else _sources(old, new)
    return [
        Part(index := sources.get(place), None, None if index is None else old[index], value)
        for place, value in enumerate(new)
    ]


def _sources(old: list[Json], new: list[Json]) -> dict[int, int]:
    """For each place in the new list, the old item that it holds: unchanged, moved, or else changed."""
    before, after = list(map(repr, old)), list(map(repr, new))
    opcodes = SequenceMatcher(None, before, after).get_opcodes()
    sources = {k + n: i + n for tag, i, j, k, _ in opcodes if tag == "equal" for n in range(j - i)}
    spare: defaultdict[str, deque[int]] = defaultdict(deque)
    for index in sorted(set(range(len(old))).difference(sources.values())):
        spare[before[index]].append(index)
    for place, text in enumerate(after):
        if place not in sources and spare[text]:
            sources[place] = spare[text].popleft()
    used = set(sources.values())
    for _, i, j, k, m in opcodes:
        indexes = [index for index in range(i, j) if index not in used]
        places = [place for place in range(k, m) if place not in sources]
        pairs = list(zip(indexes, places, strict=False))
        if len(indexes) != len(places) and len(indexes) * len(places) <= _MOST_PAIRS:
            pairs = [(index, place) for index in indexes for place in places]
            pairs.sort(key=lambda pair: -_likeness(old[pair[0]], new[pair[1]]))
        for index, place in pairs:
            if index not in used and place not in sources:
                sources[place] = index
                used.add(index)
    return sources


def _likeness(old: Json, new: Json) -> int:
    if isinstance(old, dict) and isinstance(new, dict):
        return sum(new.get(key) == value for key, value in old.items())
    return 0
