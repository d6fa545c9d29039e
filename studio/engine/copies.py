"""Storing a record, or an answer, without the long values that it copies from the state.

A subgraph's inputs, a map's items and what an approval shows are mostly such copies. Each is left null, and
listed under "copies" as (its place, the place in the state that it comes from, a patch).
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

from studio.engine.patches import patch_between, patched
from studio.engine.records import Path, PauseRecord, StepRecord
from studio.engine.values import FrozenDict, FrozenList, restored, size_of
from studio.engine.writes import WORTH_PATCHING
from studio.graph.fields import Json

Holder = TypeVar("Holder", bound=Mapping[str, Any])

_WORTH_A_REPLAY = 64_000  # which is what it takes to read a pause that has copies


def lean_opening(step: StepRecord, seen: Mapping[str, Json]) -> StepRecord:
    opening = step["opens"]
    places: list[Path] = [("opens", "state", name) for name in opening.get("state", ())]
    return _lean(step, [("opens", "items")] if "items" in opening else places, seen, WORTH_PATCHING)


def lean_pause(pause: PauseRecord, state: Mapping[str, Json]) -> PauseRecord:
    """`state` is that of the pause's own cursor, which stays as it is for as long as the pause waits."""
    parts = pause["data"]["data"] if pause["data"]["kind"] == "approval" else {}
    places = [("data", "data", part, name) for part, values in parts.items() for name in values]
    return _lean(pause, places, state, _WORTH_A_REPLAY)


def may_be_copies(values: Mapping[str, Json]) -> bool:
    return any(size_of(value) > _WORTH_A_REPLAY for value in values.values())


def lean_answer(answer: dict[str, Json], state: Mapping[str, Json]) -> dict[str, Json]:
    """`state` is as for its pause."""
    return _lean(answer, [("updates", name) for name in answer["updates"]], state, _WORTH_A_REPLAY)


def with_copies(holder: Holder, state: Mapping[str, Json]) -> Holder:
    """The record or the answer as it was, given the state against which it was made lean."""
    whole: Any = {key: value for key, value in holder.items() if key != "copies"}
    for place, source, patch in holder.get("copies", ()):
        whole = _with_value(whole, place, patched(_value_at(state, source), patch))
    return whole  # type: ignore[no-any-return]


def _lean(holder: Holder, places: Iterable[Path], state: Mapping[str, Json], least: int) -> Holder:
    lean: Any = holder
    for place in places:
        value = restored(_value_at(holder, place))
        source = size_of(value) > least and (_place_of(value, state) or _likeliest(value, place[-1], state))
        if source and (patch := patch_between(_value_at(state, source), value)):
            lean = _with_value(lean, place, None)
            lean["copies"] = [*lean.get("copies", ()), (place, source, patch)]
    return lean  # type: ignore[no-any-return]


def _place_of(value: Json, state: Mapping[str, Json]) -> Path | None:
    """Where the state holds that very value. The search is kept about as quick as storing it would be."""
    size = size_of(value)
    containers: list[tuple[Path, Any]] = [((), state)]
    for path, container in containers:
        for key, item in enumerate(container) if isinstance(container, list) else container.items():
            if item is value:
                return (*path, key)
            if type(item) in (FrozenDict, FrozenList) and 100 * len(item) < size < item.size:
                containers.append(((*path, key), item))
    return None


def _likeliest(value: Json, name: str | int, state: Mapping[str, Json]) -> Path | None:
    """The channel of the same name, or else the one that is nearest in size."""
    alike = [channel for channel, held in state.items() if type(held) is type(value)]
    alike.sort(key=lambda channel: (channel != name, abs(size_of(state[channel]) - size_of(value))))
    return tuple(alike[:1]) or None


def _value_at(holder: Any, place: Sequence[str | int]) -> Json:
    return reduce(getitem, place, holder)


def _with_value(holder: Any, place: Sequence[str | int], value: Json) -> Any:
    return {**holder, place[0]: _with_value(holder[place[0]], place[1:], value)} if place else value
