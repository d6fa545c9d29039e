"""Telling what was renamed between two versions of a graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from studio.graph.merge import same

_MOST_PAIRS = 2500  # With more to compare, it is another graph.


def renames(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, str]:
    """The new names of parts, as far as they can be told from two versions of a section."""
    if old is new:
        return {}
    gone, come = [name for name in old if name not in new], [name for name in new if name not in old]
    if not 0 < len(gone) * len(come) <= _MOST_PAIRS:
        return {}
    was_at, is_at = ({name: index for index, name in enumerate(parts)} for parts in (old, new))
    signs: tuple[Callable[[str, str], bool], ...] = (
        lambda a, b: was_at[a] == is_at[b] and same(old[a], new[b]),
        lambda a, b: same(old[a], new[b]),
        lambda a, b: was_at[a] == is_at[b] and _is_alike(old[a], new[b]),
    )
    found: dict[str, str] = {}
    for fits in signs:
        for name in [name for name in gone if name not in found]:
            if len(heirs := [other for other in come if fits(name, other)]) == 1:
                found[name] = heirs[0]
                come.remove(heirs[0])
    return found


def _is_alike(a: object, b: object) -> bool:
    """Whether one setting differs at most, as when a rename came with an edit."""
    if type(a) is not type(b) or isinstance(a, list):
        return False
    return sum(not same(value, vars(b)[name]) for name, value in vars(a).items()) <= 1
