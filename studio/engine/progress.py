"""Where a thread stands: the fold of its journal.

A cursor is one branch's place, with the state that it sees. A frame is one visit of a control node or a
subgraph, and its lanes are the scopes within: one, or one for each item of a map. This is bookkeeping
only. It needs no graph and runs no user code, and a live run and a replay both go through `advance`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from studio.engine.channels import Channels
from studio.engine.lineage import Edits, Link, MergeResult, Origin, Private, merge_branches
from studio.engine.records import CALL, ENDED, Carry, FailureRecord, Move, Path, StepDraft, StepRecord
from studio.engine.values import OpenState, State, restored, weight_of
from studio.engine.writes import Write, updates_of, written
from studio.graph.fields import END, Json

_NO_CARRY: Carry = {}
_NO_EDITS: Edits = {}


@dataclass(slots=True, eq=False)
class GraphCall:
    """One run of a graph on a state of its own: the thread's graph, or a call of a subgraph."""

    frame: Frame | None
    cursors: int = 0
    work: int = 0  # work nodes run
    # Oldest first, by the channel and, if it was edited as one map item's own, that item's mark.
    edits: dict[tuple[str, object], tuple[int, Json]] = field(default_factory=dict)
    finished: str | None = None
    # By the same keys: at least the weight that each value would have if the parallel branches met now.
    bounds: dict[tuple[str, object], int] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Scope:
    call: GraphCall
    frame: Frame | None
    path: Path
    private: Private
    cursors: dict[int, Cursor] = field(default_factory=dict)
    frames: dict[int, Frame] = field(default_factory=dict)

    def within(self, *, calls: bool = False) -> Iterator[Scope]:
        """This scope and those nested in it, with or without those of subgraphs."""
        scopes = [self]
        for scope in scopes:
            yield scope
            for frame in scope.frames.values():
                if calls or frame.caller is None:
                    scopes.extend(frame.lanes)

    def all_cursors(self) -> list[Cursor]:
        return [cursor for scope in self.within() for cursor in scope.cursors.values()]

    def telling_cursors(self) -> list[Cursor]:
        """Enough cursors to give the graph's state: one map item stands for all that have added nothing."""
        cursors: dict[int, Cursor] = {}
        scopes = [self]
        for scope in scopes:
            cursors |= scope.cursors
            for frame in scope.frames.values():
                if frame.kind == "map":
                    first: list[Cursor] = next(filter(None, map(Scope.all_cursors, frame.lanes)), [])
                    cursors |= {cursor.id: cursor for cursor in first}
                    scopes.extend(frame.writers)
                elif frame.caller is None:
                    scopes.extend(frame.lanes)
        return list(cursors.values())

    def edits(self) -> Edits:
        return {
            name: edit
            for (name, item), edit in self.call.edits.items()
            if item is None or item is self.private.get(name)
        }


@dataclass(slots=True, eq=False)
class Frame:
    id: int
    node: str
    kind: str
    scope: Scope
    record: StepDraft  # the step that opened it
    lanes: list[Scope] = field(default_factory=list)
    caller: Cursor | None = None
    broke: bool = False
    writers: dict[Scope, None] = field(default_factory=dict)  # the lanes that wrote what is no item's own

    def cursors(self) -> list[Cursor]:
        """The cursors from which the run goes on when the frame closes."""
        return (
            [self.caller] if self.caller else [cursor for lane in self.lanes for cursor in lane.all_cursors()]
        )


@dataclass(slots=True, eq=False)
class Cursor:
    id: int
    node: str
    stage: str
    scope: Scope
    link: Link
    state: State
    carry: Carry


@dataclass(slots=True)
class UnfinishedVisit:
    """What is known of a visit that has started."""

    iteration: int = 0
    started: float = 0.0
    failures: int = 0
    retries: int = 0  # since it last failed for good
    calls: dict[tuple[Any, ...], Json] = field(default_factory=dict)
    retry: FailureRecord | None = None  # its last failure, if a retry is to follow

    def fail(self, failure: FailureRecord) -> None:
        self.failures += 1
        self.retry = failure if "wait" in failure["data"] else None
        self.retries = self.retries + 1 if self.retry else 0
        self.calls = {}


class Progress:
    def __init__(self) -> None:
        self.root = Scope(GraphCall(None), None, (), {})
        self.cursors: dict[int, Cursor] = {}
        self.frames: dict[int, Frame] = {}
        self.unfinished: dict[int, UnfinishedVisit] = {}
        self.steps = 0  # as history counts them
        self.iterations = 0
        self.last_id = 0
        self.reduced: dict[str, Json] = {}  # what custom reducers gave for the state as a whole
        self.origins = 0  # steps of any kind, and the beginnings of map items and subgraph calls

    def view(self, cursors: Sequence[Cursor], scope: Scope, channels: Channels | None = None) -> MergeResult:
        """The state that a node in `scope` sees when these branches reach it."""
        origin, edits = cursors[0].link[0], scope.edits() if scope.call.edits else _NO_EDITS
        if len(cursors) > 1 or origin.private is not scope.private:
            return merge_branches([cursor.link for cursor in cursors], scope.private, edits, channels)
        state = cursors[0].state
        if edits:
            state = state.changed(
                {name: value for name, (when, value) in edits.items() if when > origin.number}
            )
        return MergeResult(state, [0])

    def overall(self, channels: Channels | None = None) -> MergeResult:
        """The thread's state: all finished steps, merged."""
        if not self.cursors:
            return MergeResult(OpenState(), [])
        merged = self.view(self.root.telling_cursors(), self.root, channels)
        if self.reduced:
            merged.state = merged.state.changed(self.reduced)
        return merged

    def oldest(self) -> Cursor:
        """The first of the cursors that lie in no subgraph."""
        return next(cursor for cursor in self.cursors.values() if cursor.scope.call is self.root.call)

    def state_in(self, scope: Scope) -> State:
        """The merged state of one scope: the thread, a subgraph call or a map item."""
        return (self.overall() if scope is self.root else self.view(scope.all_cursors(), scope)).state

    def readable(self, channels: Channels | None) -> State:
        """The thread's state. If a reducer fails to merge the branches, the last branch's value is used."""
        try:
            return self.overall(channels).state
        except Exception:
            return self.overall().state

    def begin_turn(self, record: StepRecord, seen: State, writes: Sequence[Write]) -> State:
        state = (OpenState if record.get("open") else State)({**restored(record.get("defaults", {})), **seen})
        return self._start_over(record, writes, written(state, writes))

    def discard_turn(self, record: StepRecord, seen: State, writes: Sequence[Write]) -> State:
        """Leave one branch, which has ended, with the state from before the turn."""
        state = type(seen)({name: value for name, value in seen.items() if name not in record["drops"]})
        return self._start_over({"next": [Move(END, ENDED)]}, writes, written(state, writes))

    def _start_over(self, record: StepDraft, writes: Sequence[Write], state: State) -> State:
        self.root = Scope(GraphCall(None), None, (), {})
        for table in (self.cursors, self.frames, self.unfinished):
            table.clear()
        self.advance(record, self.root, (), writes, state)
        return state

    def edited_by(self, record: StepRecord) -> Scope:
        return self.frames[record["frame"]].lanes[record.get("item", 0)] if "frame" in record else self.root

    def edit(self, record: StepRecord, writes: Sequence[Write]) -> None:
        """Replace values for every live branch of one graph, or of one map item."""
        scope = self.edited_by(record)
        self.origins += 1
        for name, value in {**restored(record.get("defaults", {})), **updates_of(writes)}.items():
            key = name, scope.private.get(name)
            scope.call.edits.pop(key, None)
            scope.call.edits[key] = (self.origins, value)
            if scope is self.root:
                self.reduced.pop(name, None)
        self.steps += "step" in record

    def advance(
        self, record: StepDraft, scope: Scope, taken: Sequence[Cursor], writes: Sequence[Write], state: State
    ) -> tuple[list[Cursor], Frame | None]:
        """Apply a step, and return the cursors and the frame that it makes. `taken` is in canonical order."""
        call = scope.call
        alone = call.cursors == len(taken) and not scope.private  # so nothing earlier is needed again
        if not alone:
            _raise_bounds(scope, writes, state)
            if scope.private and any(name not in scope.private for name, _, _, _ in writes):
                _note_writer(scope)
        elif call.bounds:
            call.bounds.clear()
        for cursor in taken:
            del self.cursors[cursor.id], cursor.scope.cursors[cursor.id]
            self.unfinished.pop(cursor.id, None)
        call.cursors -= len(taken)
        if "closes" in record:
            self._close(self.frames[record["closes"]])
        moves, opening = record["next"], record.get("opens")
        self.origins += 1
        origin = Origin(
            self.origins,
            record.get("node"),
            () if alone else [cursor.link for cursor in taken],
            writes,
            scope.private,
            state if alone or opening or len(moves) > 1 else None,
        )
        made: list[Cursor] = []
        frame = None
        if opening is None:
            self._move(moves, scope, origin, state, record.get("carry", _NO_CARRY), made)
        else:
            frame = self._open(record, scope, origin, state, made)
        self.steps += "step" in record
        if self.reduced:
            self.reduced = {}
        if "work" in record:
            call.work += 1
            while call.frame is not None:
                call = call.frame.scope.call
                call.work += 1
        return made, frame

    def finish(self, reason: str, frame: int | None) -> None:
        (self.root if frame is None else self.frames[frame].lanes[0]).call.finished = reason

    def _close(self, frame: Frame) -> None:
        del self.frames[frame.id], frame.scope.frames[frame.id]
        self.unfinished.pop(frame.id, None)
        for lane in frame.lanes:
            for scope in lane.within(calls=True):
                for cursor in scope.cursors:  # those of a subgraph: the step has taken any others
                    del self.cursors[cursor]
                    self.unfinished.pop(cursor, None)
                for inner in scope.frames:
                    del self.frames[inner]

    def _move(
        self,
        moves: Sequence[Move],
        scope: Scope,
        origin: Origin,
        state: State,
        carry: Carry,
        made: list[Cursor],
    ) -> None:
        broke = False
        for way, (node, stage, up, _, _) in enumerate(moves):
            place = scope
            while up:
                up -= 1
                assert place.frame is not None
                broke = place.frame.broke = True
                place = place.frame.scope
            self.last_id += 1
            cursor = Cursor(self.last_id, node, stage, place, (origin, way), state, carry)
            self.cursors[cursor.id] = place.cursors[cursor.id] = cursor
            place.call.cursors += 1
            made.append(cursor)
        # Once every branch has broken out of a frame, none is left to return to it.
        while (
            broke and (frame := scope.frame) and not any(lane.cursors or lane.frames for lane in frame.lanes)
        ):
            self._close(frame)
            scope = frame.scope

    def _open(
        self, record: StepDraft, scope: Scope, origin: Origin, state: State, made: list[Cursor]
    ) -> Frame:
        opening = record["opens"]
        self.last_id += 1
        frame = Frame(self.last_id, record["node"], opening["kind"], scope, record)
        self.frames[frame.id] = scope.frames[frame.id] = frame
        starts: list[tuple[Origin, State]] = []
        if frame.kind == "subgraph":
            self._move([Move(frame.node, CALL)], scope, origin, state, _NO_CARRY, made)
            frame.caller = made[-1]
            inner = (OpenState if opening["open"] else State)(restored(opening["state"]))
            frame.lanes.append(Scope(GraphCall(frame), frame, (*scope.path, frame.node), {}))
            starts.append((self._lane_origin((), frame.lanes[0], inner), inner))
        for index, item in enumerate(opening.get("items", ())):
            own = dict.fromkeys((opening["variable"], *opening["locals"]), object())
            lane = Scope(scope.call, frame, (*scope.path, frame.node, index), {**scope.private, **own})
            frame.lanes.append(lane)
            inner = state.changed({opening["variable"]: restored(item)})
            starts.append((self._lane_origin([(origin, index)], lane, inner), inner))
        moves = record["next"] if starts or frame.kind != "map" else [Move(frame.node, ENDED)]
        if not starts:
            frame.lanes.append(Scope(scope.call, frame, scope.path, scope.private))
            starts.append((origin, state))
        # Held open meanwhile, or an item that breaks out at once would close the frame on the others.
        frame.lanes[-1].frames[0] = frame
        for lane, (start, inner) in zip(frame.lanes, starts, strict=True):
            lane.frames.pop(0, None)
            self._move(moves, lane, start, inner, _NO_CARRY, made)
        return frame

    def _lane_origin(self, parents: Sequence[Link], lane: Scope, state: State) -> Origin:
        self.origins += 1
        return Origin(self.origins, None, parents, (), lane.private, state)


def _note_writer(lane: Scope) -> None:
    while (frame := lane.frame) and frame.caller is None and lane not in frame.writers:
        frame.writers[lane] = None
        lane = frame.scope


def _raise_bounds(scope: Scope, writes: Sequence[Write], state: State) -> None:
    bounds = scope.call.bounds
    for name, operation, value, _ in writes:
        if operation != "replace":
            key = name, scope.private.get(name)
            bounds[key] = max(bounds.get(key, 0) + weight_of(value), weight_of(state[name]))
