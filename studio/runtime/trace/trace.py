"""A run as a debugger sees it: its visits and steps, and where its branches are, now or after any step.

It is fed the journal a record at a time. It keeps no prompts, replies or old states, only their positions.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from time import time

from studio.engine.copies import with_copies
from studio.engine.journal import WAITS
from studio.engine.progress import Progress, Scope
from studio.engine.records import CALL, ENDED, FAILED, STEPS, CallRecord, Record, Report, StepRecord
from studio.engine.replay import replay
from studio.graph.fields import START
from studio.runtime.trace.history import Change
from studio.runtime.trace.spent import spent_on
from studio.runtime.trace.visits import Entry, Lane, LogLine, Place, Standing, Visit
from studio.store import ledger
from studio.store.rows import kind_of
from studio.store.spending import Spent

LOG_LINES = 300
_RECENT_STEPS = 32
_IDLE_STAGES = (ENDED, CALL, FAILED)


class Trace:
    def __init__(self) -> None:
        self.progress, self.root = Progress(), Lane()
        self.seq, self.version = 0, ""
        self.entries: list[Entry] = []
        self.steps: list[Entry] = []
        self.discarded: set[int] = set()
        """The numbers of the steps whose turns were discarded."""
        self.has_completed = False
        """Whether any turn has."""
        self.visits: defaultdict[tuple[str, ...], list[Visit]] = defaultdict(list)
        """The visits of each node, by its address."""
        self.open: dict[int, Visit] = {}
        """The visits that have not ended, by iteration."""
        self.recent: dict[int, Change] = {}
        self.log: deque[LogLine] = deque(maxlen=LOG_LINES)
        self.ledger: list[ledger.Entry] = []
        self.charges: dict[int, list[ledger.Entry]] = {}
        self.spent = Spent()
        """Without what a fork has inherited."""
        self._framed: dict[int, Visit] = {}
        self._pauses: dict[str, int] = {}
        self._driven, self._since = 0.0, 0.0  # `_since` is 0 while nothing drives the thread

    def seconds(self, running: bool = False) -> float:
        return self._driven + (max(time() - self._since, 0) if running and self._since else 0)

    def charge(self, entries: Sequence[ledger.Entry]) -> None:
        self.ledger += entries
        for entry in entries:
            self.charges.setdefault(entry.visit, []).append(entry)
        self.spent += spent_on(entry for entry in entries if not entry.inherited)

    def add(self, seq: int, record: Record) -> None:
        self.seq = seq
        self._keep_time(record)
        if record["type"] in STEPS:
            self._step(record)
            return
        replay(self.progress, record)
        if record["type"] == "start":
            visit = self._visit(record["iteration"], record["node"], record["key"])
            if not visit.asked:  # after a question, it goes on from the calls that it had made
                visit.started = self._driven
            visit.failure, visit.text, visit.waits = None, "", ()
        elif record["type"] == "version":
            self.version = record["version"]
        elif record["type"] in ("begin", "end"):
            self.log.append(LogLine(seq, record["time"], record["type"], None, (), record["data"]))
            self.has_completed |= record["data"].get("status") == "completed"
        else:
            self._note(record)

    def places(self, running: bool, pending: Collection[str]) -> list[Place]:
        """Where the branches are now. `pending` are the ids of the open pauses."""
        paused = {self._pauses.get(pause) for pause in pending}
        begun = {visit.key: visit for visit in self.open.values()}
        places = [Place(v.node, v.lane, "inside", v) for v in self.open.values() if v.frame is not None]
        places += [
            place._replace(standing="failed") for place in places if place.visit and place.visit.failure
        ]
        for cursor in self.progress.cursors.values():
            if cursor.stage not in _IDLE_STAGES:
                visit = begun.get(cursor.id)
                standing = "paused" if cursor.id in paused else _standing(visit, running)
                places.append(Place(cursor.node, self._lane(cursor.scope), standing, visit))
        return places

    def places_after(self, entry: Entry) -> list[Place]:
        """Where the branches were when that step was committed."""
        places = []
        for visits in self.visits.values():
            for visit in visits:
                if visit.key > entry.last_id or (visit.last is not None and visit.last <= entry.seq):
                    continue
                standing: Standing = "inside" if visit.holds else "paused" if visit.asked else "running"
                places.append(
                    Place(visit.node, visit.lane, standing if visit.first < entry.seq else "next", visit)
                )
        return places + [
            Place(cursor.node, self._lane(cursor.scope), "next")
            for cursor in self.progress.cursors.values()
            if cursor.id <= entry.last_id and cursor.stage not in _IDLE_STAGES
        ]

    def _keep_time(self, record: Record) -> None:
        kind, now = record["type"], record["time"]
        # A thread that crashed has no record of its end: the next thing done to it shows that it was idle.
        if kind in ("begin", "input", "discard", "version") or (kind == "edit" and "took" not in record):
            self._since = now if kind == "begin" else 0
        elif self._since:
            self._driven += max(now - self._since, 0)
            self._since = 0 if kind == "end" else max(now, self._since)

    def _lane(self, scope: Scope) -> Lane:
        while (frame := scope.frame) is not None:
            if frame.kind == "subgraph":
                return self._framed[frame.id].inner()
            if frame.kind == "map":
                return self._framed[frame.id].inner(int(scope.path[-1]))
            scope = frame.scope
        return self.root

    def _visit(self, iteration: int, node: str, key: int) -> Visit:
        if (visit := self.open.get(iteration)) is None:
            lane = self._lane(self.progress.cursors[key].scope)
            visit = self.open[iteration] = Visit(node, lane, key, self.seq, self._driven)
            self.visits[*lane.address, visit.node].append(visit)
        return visit

    def _step(self, record: StepRecord) -> None:
        progress, moves, opening = self.progress, record.get("next", ()), record.get("opens")
        kind, visit, lane = record["type"], None, self.root
        abandons = kind in ("input", "discard") or any(up for _, _, up, _, _ in moves)
        if kind == "discard":
            self.discarded.update(range(record["undoes"][0], record["undoes"][1] + 1))
        if "closes" in record:
            visit = self._framed.pop(record["closes"])
            lane = visit.lane
            scopes = (s for each in progress.frames[record["closes"]].lanes for s in each.within(calls=True))
            abandons |= any(s.frames or any(t.stage != ENDED for t in s.cursors.values()) for s in scopes)
        elif "took" in record:
            lane = self._lane(progress.cursors[record["took"][0]].scope)
            if "started" in record:
                visit = self._visit(record["iteration"], record["node"], min(record["took"]))
        elif "frame" in record:
            lane = self._lane(progress.edited_by(record))
        frame = progress.last_id + 1
        change = replay(progress, record)
        if change is not None and "copies" in record:
            record = with_copies(record, change[0])
            opening = record["opens"]
        node = START if kind == "input" else record.get("node")
        if visit is not None:
            self._advance(visit, record, frame)
        if visit is not None and opening is not None and opening["kind"] == "subgraph":
            node, lane, visit = START, visit.inner(), None
        elif opening is not None and opening["kind"] == "map" and not opening["items"]:
            moves = ()
        step = record.get("step")
        entry = Entry(
            self.seq, step, kind, node, lane, visit, moves, self._driven, progress.last_id, self.version
        )
        self.entries.append(entry)
        if step is not None and change is not None:
            self.steps.append(entry)
            lane.last_step, self.recent[step] = step, change
            self.recent.pop(step - _RECENT_STEPS, None)
        if abandons:
            self._end_abandoned()

    def _advance(self, visit: Visit, record: StepRecord, frame: int) -> None:
        visit.step, visit.failure, visit.text = record.get("step", visit.step), record.get("error"), ""
        visit.from_pin = "from_pin" in record
        if "printed" in record:
            visit.notes += (self.seq,)
            self._log(record, "printed", record["printed"])
        if (opening := record.get("opens")) is None:
            self._end(record["iteration"])
            return
        visit.frame, visit.holds, visit.items = frame, opening["kind"], opening.get("items")
        self._framed[frame] = visit
        if "passes" in opening:
            visit.passes = opening["passes"], opening["times"]

    def _end(self, iteration: int) -> None:
        visit = self.open.pop(iteration)
        self._framed.pop(visit.frame or 0, None)
        visit.last, visit.ended, visit.frame = self.seq, self._driven, None

    def _end_abandoned(self) -> None:
        for iteration, visit in list(self.open.items()):
            if visit.key not in self.progress.cursors and visit.frame not in self.progress.frames:
                self._end(iteration)

    def _note(self, record: CallRecord | Report) -> None:
        # A fork keeps the events of visits whose starts it dropped.
        visit = self.open.get(record.get("iteration", 0)) or Visit("", self.root, 0, 0, 0)
        if record["type"] == "call":
            visit.notes += (self.seq,)
            visit.failure, visit.text = None, ""
            return
        kind, data = kind_of(record), record["data"]
        if kind == "token":
            visit.text += data["text"]
            visit.failure = None
            return
        if record["type"] == "event" and kind == "waiting":
            others = tuple(wait for wait in visit.waits if wait["data"]["call"] != data["call"])
            visit.waits = others if data["over"] else (*others, record)
            visit.failure = visit.failure if data["over"] else None
            return
        if record["type"] == "failure":
            visit.waits = ()
        if record["type"] == "pause":
            self._pauses[data["id"]] = record["key"]
            visit.asked |= data["kind"] != "step" and "retry" not in data["data"]
            visit.awaits = data if data["kind"] in WAITS else None
        else:
            visit.notes += (self.seq,)
        if kind in ("failure", "node_retry"):
            visit.failure, visit.text = data, ""
            if "printed" in data:
                self._log(record, "printed", data["printed"])
            self._log(record, "retry" if "wait" in data else "error", data)
        else:
            self._log(record, kind, data)

    def _log(self, record: StepRecord | Report, kind: str, data: object) -> None:
        path = tuple(record.get("path", ()))
        self.log.append(LogLine(self.seq, record["time"], kind, record.get("node"), path, data))


def _standing(visit: Visit | None, running: bool) -> Standing:
    if visit is None:
        return "next"
    if visit.failure is not None and "wait" not in visit.failure:
        return "failed"
    return "cut" if not running else "running" if visit.failure is None else "retrying"
