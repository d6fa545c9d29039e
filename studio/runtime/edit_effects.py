"""What an edit of the state comes too late for, and after which step a fork would be in time.

A map reads its list once, a loop its `times`, and a subgraph call its inputs. A node that has begun keeps the
results of its calls. A completed thread reads nothing more.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, cast

from studio.engine.gates import address
from studio.engine.progress import Progress, Scope
from studio.engine.records import ENDED, STEPS, Path, Record
from studio.engine.replay import replayed
from studio.errors import ExpressionError
from studio.graph.expressions.compiler import compile_expression
from studio.graph.fields import Call
from studio.graph.kinds import LoopNode, MapNode, SubgraphNode
from studio.runtime import replays, versions
from studio.runtime.bundle import Bundle
from studio.store import rows
from studio.store.database import Connection, Database

Kind = Literal["map", "loop", "subgraph", "calls", "finished map"]
Edited = Mapping[Path, Collection[str]]  # the names of the edited values, by their part


@dataclass(frozen=True)
class Reading:
    """A node that has read a value already, and will not read it again."""

    node: str
    kind: Kind
    channel: str | None  # none if it may have read any
    part: Path  # the thread, call or item that holds the value
    step: int | None = None  # the last before the node began, if that part existed by then


@dataclass(frozen=True)
class Effects:
    readings: Sequence[Reading] = ()
    is_over: bool = False
    written: Mapping[str, int] = field(default_factory=dict)  # each channel's last step in the last turn
    turn: int = 0  # the step of that turn's input, or of an edit straight after it
    last: int = 0  # the last step of a node

    def too_late_for(self, edited: Edited) -> list[Reading]:
        """The readings that miss these edits, the earliest first."""
        missed = [
            each
            for each in self.readings
            if (names := edited.get(each.part)) and (each.channel is None or each.channel in names)
        ]
        return sorted(missed, key=lambda each: (each.step is None, each.step))

    def after_writers(self, names: Collection[str]) -> int | None:
        """The step after which nothing wrote these channels, if any node ran after it."""
        step = max((self.written.get(name, self.turn) for name in names), default=self.last)
        return step if step < self.last else None


def effects_of(database: Database, thread_id: str, step: int | None = None) -> Effects:
    """For an edit of the thread as it stands, or of a fork after `step`."""
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        bundle = versions.pinned(database, connection, row)
        history = _History(bundle)
        if step is None:
            history.read(_records(connection, row))
            with replays.borrowed(connection, row) as progress:
                return history.effects(progress, row.phase == "completed")
        progress = replayed(history.passing(_records(connection, row), step))
        return history.effects(progress, row.phase == "completed" and step >= row.steps)


def missed_by_answer(database: Database, thread_id: str, path: Path, names: Collection[str]) -> list[Reading]:
    """The maps and loops that have read these channels, which a pause at `path` lets a person edit."""
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        bundle = versions.pinned(database, connection, row)
        with replays.borrowed(connection, row) as progress:
            begun = [
                each
                for each in _begun(progress, bundle)
                if each.reading.kind in ("map", "loop")
                and each.reading.channel in names
                and path[: len(each.path)] == each.path
                and address(path, "") == address(each.path, "")
            ]
        history = _History(bundle)
        for record in _records(connection, row) if begun else ():
            history.add(record)
            if all(each.iteration in history.before for each in begun):
                break
        return history.placed(begun)


def _records(connection: Connection, row: rows.ThreadRow) -> Iterator[Record]:
    return (record for _, record in rows.records(connection, row.key, kinds=rows.REPLAYED))


@dataclass(frozen=True)
class _Begun:
    reading: Reading
    path: Path  # of the node
    iteration: int
    part_iteration: int | None  # of the map or the subgraph node that made the reading's part


def _begun(progress: Progress, bundle: Bundle) -> Iterator[_Begun]:
    def found(node: str, kind: Kind, channel: str | None, scope: Scope, iteration: int) -> _Begun:
        home = _home(scope, channel)
        opened = home.frame.record["iteration"] if home.frame else None
        return _Begun(Reading(node, kind, channel, home.path), scope.path, iteration, opened)

    for frame in progress.frames.values():
        for name in _read_once(bundle.graph_at(frame.scope.path).nodes.get(frame.node)):
            yield found(frame.node, cast(Kind, frame.kind), name, frame.scope, frame.record["iteration"])
    for key, visit in progress.unfinished.items():
        if visit.calls and (cursor := progress.cursors.get(key)):
            yield found(cursor.node, "calls", None, cursor.scope, visit.iteration)


def _home(scope: Scope, channel: str | None) -> Scope:
    """The thread, subgraph call or map item whose own the channel is."""
    name = channel or ""
    while (frame := scope.frame) and frame.kind != "subgraph":
        if scope.private.get(name) is not frame.scope.private.get(name):
            break
        scope = frame.scope
    return scope


def _read_once(node: object) -> list[str | None]:
    """The channels that a node reads as it begins. A Python function may read any."""
    match node:
        case MapNode():
            texts = [node.over]
        case LoopNode():
            texts = [node.times]
        case SubgraphNode():
            texts = [*node.inputs.values()]
        case _:
            return []
    if any(isinstance(text, Call) or callable(text) for text in texts):
        return [None]
    names = {*node.shares} if isinstance(node, SubgraphNode) else set()
    for text in texts:
        with suppress(ExpressionError):
            names |= compile_expression(text).names if isinstance(text, str) else set()
    return [*sorted(names)]


class _History:
    """What the journal says of the latest turn."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self.before: dict[int, int] = {}  # for each visit, the last step before it began
        self._written: dict[str, int] = {}
        self._maps: dict[
            tuple[str, str | None], int
        ] = {}  # the visits of outermost maps, by node and channel
        self._step = self._turn = self._last = 0

    def read(self, records: Iterator[Record]) -> None:
        for record in records:
            self.add(record)

    def passing(self, records: Iterator[Record], step: int) -> Iterator[Record]:
        for record in records:
            self.add(record)
            yield record
            if record.get("step") == step:
                return

    def add(self, record: Record) -> None:
        if (iteration := record.get("iteration")) is not None:
            self.before.setdefault(cast(int, iteration), self._step)
        if record["type"] not in STEPS or "step" not in record:
            return
        self._step = record["step"]
        if record["type"] == "input":
            self._turn, self._written, self._maps = self._step, {}, {}
        elif record["type"] == "node":
            self._last = self._step
        path = tuple(record.get("path", ()))
        if record["type"] == "edit" and "took" not in record:
            # A fork after the step before would lose this edit, and run the same nodes.
            before = self._step - 1
            self._turn += self._turn == before
            self._written = {name: step + (step == before) for name, step in self._written.items()}
            return
        if address(path, "")[:-1]:
            return
        for name, *_ in record.get("writes", ()):
            self._written[name] = self._step
        if not path and record.get("opens", {}).get("kind") == "map":
            for name in _read_once(self._bundle.graphs[0].nodes.get(record["node"])):
                self._maps[record["node"], name] = record["iteration"]

    def placed(self, begun: Sequence[_Begun]) -> list[Reading]:
        """The readings with their steps. Of a node that runs in many items, the first stands for all."""
        first: dict[Reading, Reading] = {}
        for each in sorted(begun, key=lambda each: each.iteration):
            step = self.before.get(each.iteration)
            is_too_early = each.part_iteration is not None and step == self.before.get(each.part_iteration)
            first.setdefault(each.reading, replace(each.reading, step=None if is_too_early else step))
        return list(first.values())

    def effects(self, progress: Progress, is_completed: bool) -> Effects:
        has_ended = not progress.frames and all(each.stage == ENDED for each in progress.cursors.values())
        if is_completed or has_ended or progress.root.call.finished is not None:
            return Effects((), True, self._written, self._turn, self._last)
        readings = self.placed(list(_begun(progress, self._bundle)))
        running = {frame.record["iteration"] for frame in progress.frames.values()}
        for (node, name), iteration in self._maps.items():
            step = self.before[iteration]
            if iteration not in running and name and self._written.get(name, 0) <= step:
                readings.append(Reading(node, "finished map", name, (), step))
        return Effects(readings)
