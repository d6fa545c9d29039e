"""A `Progress` as JSON, from which a replay can go on.

Branches share values, states and earlier steps, and a merge tells map items apart by identity. So each of
those is listed once, and named by its place in the list.

A snapshot is only a cache. Raise `FORMAT` whenever this layout or what a replay works out changes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from studio.engine.lineage import Link, Origin, Private
from studio.engine.progress import Cursor, Frame, GraphCall, Progress, Scope, UnfinishedVisit
from studio.engine.values import OpenState, State, restored, size_of
from studio.engine.writes import Write
from studio.graph.fields import Json

FORMAT = 1

_PART = 1000  # a cursor, a step or the like takes as long to write and read as so many characters of a value
_PARTS_OF_A_BRANCH = 4
_COUNTERS = ("steps", "iterations", "last_id", "origins")


class TooHeavy(Exception):
    def __init__(self, parts: int) -> None:
        self.parts = parts  # that were packed in vain


def least_weight(progress: Progress) -> int:
    """About what its snapshot weighs if the branches share their values, found without going through them."""
    newest = next(reversed(progress.cursors.values()), None)
    values = sum(map(size_of, newest.state.values())) if newest else 0
    return values + len(progress.cursors) * _PARTS_OF_A_BRANCH * _PART


def snapshot_of(progress: Progress, room: float) -> dict[str, Json]:
    """Raises `TooHeavy` as soon as it weighs more than `room` characters."""
    if least_weight(progress) > room:
        raise TooHeavy(0)
    return _Writer(room).progress(progress)


def progress_from(snapshot: dict[str, Json]) -> Progress:
    return _Reader(snapshot).progress


class _Listing:
    """Lists each object once, as `describe` gives it. Calling it gives an object's place."""

    def __init__(self, describe: Callable[[Any], Json]) -> None:
        self.rows: list[Json] = []
        self._describe = describe
        self._places: dict[int, int] = {}

    def __call__(self, thing: object) -> int:
        if (place := self._places.get(id(thing))) is None:
            place = self._places[id(thing)] = len(self.rows)
            self.rows.append(self._describe(thing))
        return place


class _Writer:
    def __init__(self, room: float) -> None:
        self._room, self._parts = room, 0
        self._value, self._state = _Listing(self._weighed), _Listing(self._state_row)
        self._mark = _Listing(lambda mark: None)
        self._private = _Listing(lambda private: {name: self._mark(mark) for name, mark in private.items()})
        self._scope = _Listing(lambda scope: None)

    def progress(self, progress: Progress) -> dict[str, Json]:
        return {
            "counters": [getattr(progress, name) for name in _COUNTERS],
            "root": [self._lane(progress.root), self._call(progress.root.call)],
            "frames": [self._frame(frame) for frame in progress.frames.values()],
            "cursors": [self._cursor(cursor) for cursor in progress.cursors.values()],
            "origins": self._origins(cursor.link for cursor in progress.cursors.values()),
            "unfinished": [self._visit(key, visit) for key, visit in progress.unfinished.items()],
            "reduced": {name: self._value(value) for name, value in progress.reduced.items()},
            "states": self._state.rows,
            "privates": self._private.rows,
            "values": self._value.rows,
        }

    def _spend(self, weight: int) -> None:
        self._room -= weight
        if self._room < 0:
            raise TooHeavy(self._parts)

    def _part(self, *fields: Json) -> Json:
        self._parts += 1
        self._spend(_PART)
        return fields

    def _weighed(self, value: Json) -> Json:
        self._spend(size_of(restored(value)))
        return value

    def _state_row(self, state: State) -> Json:
        return self._part(type(state) is OpenState, {name: self._value(item) for name, item in state.items()})

    def _lane(self, scope: Scope) -> Json:
        self._scope(scope)
        return self._part(scope.path, self._private(scope.private))

    def _call(self, call: GraphCall) -> Json:
        edits = [(*self._key(*key), when, self._value(value)) for key, (when, value) in call.edits.items()]
        bounds = [(*self._key(*key), bound) for key, bound in call.bounds.items()]
        return call.work, call.finished, edits, bounds

    def _key(self, name: str, mark: object) -> tuple[str, int | None]:
        return name, None if mark is None else self._mark(mark)

    def _frame(self, frame: Frame) -> Json:
        return self._part(
            frame.id,
            self._scope(frame.scope),
            self._weighed(frame.record),
            frame.broke,
            frame.caller and [frame.caller.id, self._call(frame.lanes[0].call)],
            [self._lane(lane) for lane in frame.lanes],
            [self._scope(lane) for lane in frame.writers],
        )

    def _cursor(self, cursor: Cursor) -> Json:
        (origin, way), place = cursor.link, (cursor.node, cursor.stage, self._scope(cursor.scope))
        return self._part(cursor.id, *place, origin.number, way, self._state(cursor.state), cursor.carry)

    def _origins(self, links: Iterable[Link]) -> list[Json]:
        """The steps that led to these, each after its parents."""
        rows, pending = {}, [origin for origin, _ in links]
        while pending:
            if (origin := pending.pop()).number not in rows:
                rows[origin.number] = self._origin(origin)
                pending += [parent for parent, _ in origin.parents]
        return [rows[number] for number in sorted(rows)]

    def _origin(self, origin: Origin) -> Json:
        writes = origin.writes if origin.parents else ()  # a merge starts from the state after the oldest
        return self._part(
            origin.number,
            origin.node,
            [(parent.number, way) for parent, way in origin.parents],
            [self._write(write) for write in writes],
            self._private(origin.private),
            None if origin.state is None else self._state(origin.state),
        )

    def _write(self, write: Write) -> Json:
        channel, operation, value, extra = write
        extra = (extra and self._write(extra)) if operation == "edit" else self._value(extra)
        return channel, operation, self._value(value), extra

    def _visit(self, key: int, visit: UnfinishedVisit) -> Json:
        calls = [(name, self._value(result)) for name, result in visit.calls.items()]
        failures = visit.failures, visit.retries, self._weighed(visit.retry)
        return self._part(key, visit.iteration, visit.started, calls, *failures)


class _Reader:
    def __init__(self, snapshot: dict[str, Json]) -> None:
        self.progress = progress = Progress()
        self._values = [restored(value) for value in snapshot["values"]]
        self._states = [self._state(*row) for row in snapshot["states"]]
        self._marks: defaultdict[int | None, object] = defaultdict(object, {None: None})
        self._privates: list[Private] = [
            {name: self._marks[mark] for name, mark in row.items()} for row in snapshot["privates"]
        ]
        self._scopes: list[Scope] = []
        self._origins: dict[int, Origin] = {}
        self._callers: dict[int, Frame] = {}
        lane, call = snapshot["root"]
        progress.root = self._lane(self._call(None, *call), None, *lane)
        for row in snapshot["frames"]:
            self._add_frame(*row)
        for row in snapshot["origins"]:
            self._add_origin(*row)
        for row in snapshot["cursors"]:
            self._add_cursor(*row)
        for row in snapshot["unfinished"]:
            self._add_visit(*row)
        progress.reduced = {name: self._values[place] for name, place in snapshot["reduced"].items()}
        vars(progress).update(zip(_COUNTERS, snapshot["counters"], strict=True))

    def _state(self, is_open: bool, places: dict[str, int]) -> State:
        values = {name: self._values[place] for name, place in places.items()}
        return OpenState(values) if is_open else State(values)

    def _call(self, frame: Frame | None, work: int, finished: Json, edits: Json, bounds: Json) -> GraphCall:
        call, marks = GraphCall(frame, work=work, finished=finished), self._marks
        call.edits = {(name, marks[mark]): (when, self._values[place]) for name, mark, when, place in edits}
        call.bounds = {(name, marks[mark]): bound for name, mark, bound in bounds}
        return call

    def _lane(self, call: GraphCall, frame: Frame | None, path: Json, private: int) -> Scope:
        self._scopes.append(Scope(call, frame, tuple(path), self._privates[private]))
        return self._scopes[-1]

    def _add_frame(
        self, key: int, place: int, record: Json, broke: bool, called: Json, lanes: Json, writers: Json
    ) -> None:
        scope = self._scopes[place]
        frame = Frame(key, record["node"], record["opens"]["kind"], scope, record, broke=broke)
        call = scope.call
        if called:
            self._callers[called[0]], call = frame, self._call(frame, *called[1])
        frame.lanes = [self._lane(call, frame, *lane) for lane in lanes]
        frame.writers = {self._scopes[lane]: None for lane in writers}
        self.progress.frames[key] = scope.frames[key] = frame

    def _add_origin(
        self, number: int, node: str | None, parents: Json, writes: Json, private: int, state: int | None
    ) -> None:
        self._origins[number] = Origin(
            number,
            node,
            [(self._origins[parent], way) for parent, way in parents],
            [self._write(*write) for write in writes],
            self._privates[private],
            None if state is None else self._states[state],
        )

    def _write(self, channel: str, operation: str, value: int, extra: Json) -> Write:
        extra = (extra and self._write(*extra)) if operation == "edit" else self._values[extra]
        return channel, operation, self._values[value], extra

    def _add_cursor(
        self, key: int, node: str, stage: str, place: int, origin: int, way: int, state: int, carry: Json
    ) -> None:
        scope, link = self._scopes[place], (self._origins[origin], way)
        cursor = Cursor(key, node, stage, scope, link, self._states[state], carry)
        self.progress.cursors[key] = scope.cursors[key] = cursor
        scope.call.cursors += 1
        if key in self._callers:
            self._callers[key].caller = cursor

    def _add_visit(
        self, key: int, iteration: int, started: float, calls: Json, failures: int, retries: int, retry: Json
    ) -> None:
        results = {tuple(name): self._values[place] for name, place in calls}
        self.progress.unfinished[key] = UnfinishedVisit(iteration, started, failures, retries, results, retry)
