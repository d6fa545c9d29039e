"""What may run next. Branches never move in lockstep: only joins, returns and undeclared jumps wait.

A waiting join watches one branch that can still reach it, and looks again when that branch moves. So a
step costs the same however many branches there are.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from studio.engine.journal import PauseStatus
from studio.engine.plan import Plan
from studio.engine.progress import Cursor, Frame, Progress, Scope
from studio.engine.records import CALL, ENDED, ENTER, FAILED, JUMP
from studio.engine.tasks import RELEASE, RETURN, Area, Body, Task
from studio.graph.kinds import MapNode
from studio.graph.structure import is_route


def _in_order_of_claim(cursors: Iterable[Cursor], pauses: Sequence[PauseStatus]) -> Iterable[Cursor]:
    """A long retry wait keeps its place in a map. Only the other paused branches may come before it."""
    retrying = {pause.key for pause in pauses if pause.is_retry}
    if not retrying:
        return cursors
    paused = {pause.key for pause in pauses}
    return sorted(cursors, key=lambda cursor: (cursor.id not in paused, cursor.id in retrying))


class Schedule:
    def __init__(self, plan: Plan, progress: Progress, pauses: Sequence[PauseStatus]) -> None:
        self.ready: deque[Task] = deque()
        self.root = Area(progress.root, plan, None, ())
        self.areas: dict[Scope, Area] = {progress.root: self.root}
        self._progress = progress
        for frame in progress.frames.values():
            self._open(frame, {})
        joins: list[Task] = []
        for cursor in _in_order_of_claim(progress.cursors.values(), pauses):
            self._place(cursor, self.areas[cursor.scope], {}, joins)
        self._review(joins, list(self.areas.values()))
        self.ready = deque(sorted(self.ready, key=lambda task: task.key))

    def on(self, plan: Plan) -> Self:
        """Have the tasks use this plan of the same graph, whose Python may be newer."""
        for area in () if plan is self.root.plan else self.areas.values():  # each after those around it
            caller = area.owner and area.owner.task
            area.plan = caller.compiled.child or caller.area.plan if caller else plan
            for task in area.tasks():
                task.compiled = area.plan.nodes[task.compiled.name]
        return self

    def settle(self, task: Task, made: Sequence[Cursor], frame: Frame | None) -> Body | None:
        """Replace a finished task with tasks for the cursors and the frame that its step made."""
        area, visits = task.area, task.visits
        if len(made) == 1 and not (frame or task.body or task.watchers or task.slots):
            cursor = made[0]
            goes_on = cursor.stage == ENTER and cursor.scope is area.scope  # as most branches do
            if goes_on and (len(area.live) == 1 or cursor.node not in area.plan.structure.joins):
                after = Task(
                    area, area.plan.nodes[cursor.node], ENTER, cursor.id, cursor.carry, visits, [cursor]
                )
                task.gone = True
                del area.live[task]
                area.live[after] = None
                self.ready.append(after)
                return None
        joins = [] if task.body is None else self._drop(task.body)
        body = None if frame is None else self._open(frame, visits)
        for cursor in made:
            if cursor.scope is area.scope:
                self._place(cursor, area, visits if len(made) == 1 else dict(visits), joins)
            else:
                place = self.areas[cursor.scope]
                self._place(cursor, place, self._visits_on_break(area, place, visits), joins)
        self._retire(task, joins)
        if joins or body or not area.active:
            self._review(joins, [area, *(body.lanes if body else ())])
        if task.slots:
            self.free_slots(task)
        return body

    def _visits_on_break(self, area: Area, place: Area, visits: dict[str, int]) -> dict[str, int]:
        """The visit counts of a branch that changes area: none going in, and its earlier ones coming out."""
        if place.owner is not None and place.owner.task.area is area:
            return {}
        for owner in area.enclosing():
            if owner.task.area is place:
                return dict(owner.task.visits)
        return dict(visits)

    def _open(self, frame: Frame, visits: dict[str, int]) -> Body:
        area = self.areas[frame.scope]
        compiled = area.plan.nodes[frame.node]
        task = Task(area, compiled, RETURN, frame.id, {}, visits, [])
        area.live[task] = None
        area.active += 1
        limit = compiled.spec.concurrency if isinstance(compiled.spec, MapNode) else None
        body = task.body = Body(frame, task, limit or 0, pending=len(frame.lanes))
        for scope in frame.lanes:
            lane = self.areas[scope] = Area(scope, compiled.child or area.plan, body, area.limited)
            if limit:
                lane.limited += (lane,)
            body.lanes.append(lane)
        return body

    def _place(self, cursor: Cursor, area: Area, visits: dict[str, int], joins: list[Task]) -> None:
        stage = cursor.stage
        if stage in (ENDED, CALL):
            return
        compiled = area.plan.nodes[cursor.node]
        if stage == JUMP:
            area.jumps = area.jumps or Task(area, compiled, RELEASE, cursor.id, {}, {}, [])
            area.jumps.absorb(cursor, visits)
            return
        # A lone branch waits for nobody, so a graph that never forks is not searched for joins.
        may_wait = stage == ENTER and "passed" not in cursor.carry and len(self._progress.cursors) > 1
        waits = may_wait and cursor.node in area.plan.structure.joins
        if waits and (join := area.waiting.get(cursor.node)):
            join.absorb(cursor, visits)
            return
        task = Task(area, compiled, stage, cursor.id, cursor.carry, visits, [cursor])
        area.live[task] = None
        if waits:
            area.waiting[cursor.node] = task
            joins.append(task)
        elif stage != FAILED:
            area.active += 1
            self.offer(task)

    def _retire(self, task: Task, joins: list[Task]) -> None:
        task.gone = True
        del task.area.live[task]
        task.area.active -= 1
        if task.watchers:
            joins.extend(task.watchers)

    def _review(self, joins: list[Task], areas: list[Area]) -> None:
        """Start the joins that wait for nobody, then deal with the areas where nothing is left to run."""
        for join in joins:
            self._try_join(join)
        for area in areas:
            if area.active or area.drained:
                continue
            if area.jumps and not area.live:
                task, area.jumps = area.jumps, None
                area.live[task] = None
                area.active += 1
                self.offer(task)
                continue
            area.drained = True
            if owner := area.owner:
                owner.pending -= 1
                if not owner.pending and owner.frame.id in self._progress.frames:
                    self.offer(owner.task)
                elif not owner.pending:  # every branch broke out, so the frame is gone without a return
                    joins = self._drop(owner)
                    self._retire(owner.task, joins)
                    for join in joins:
                        self._try_join(join)
                    areas.append(owner.task.area)

    def _try_join(self, join: Task) -> None:
        if join.gone:
            return
        area = join.area
        blocker = next(self.blockers(join), None) if len(area.live) > 1 else None
        if blocker is None:
            del area.waiting[join.compiled.name]
            area.active += 1
            self.offer(join)
        elif blocker.watchers is None:
            blocker.watchers = [join]
        else:
            blocker.watchers.append(join)

    def blockers(self, join: Task) -> Iterator[Task]:
        """The live branches that can still reach the join."""
        name, structure = join.compiled.name, join.area.plan.structure
        areas = [join.area]
        for area in areas:
            for task in reversed(area.live):
                at = task.compiled.name
                if task is join or task.stage == RELEASE:
                    continue
                if not structure.feeds(
                    [at] if task.stage == ENTER and at != name else structure.successors[at], name
                ):
                    continue
                if task.body is None or self._follows(task.body, name):
                    yield task
                else:
                    areas.extend(task.body.lanes)

    def _follows(self, body: Body, join: str) -> bool:
        """Whether the join waits for the frame as a whole, and not just for branches that may break out."""
        frame, compiled = body.frame, body.task.compiled
        if frame.kind == "subgraph" or (frame.kind == "loop" and not frame.broke):
            return True
        after = [e.target for e in compiled.edges if not is_route(e) and e.target in compiled.plan.nodes]
        return compiled.plan.structure.feeds(after, join)

    def offer(self, task: Task) -> None:
        """Make the task ready, as soon as the maps that it lies in have room for its item."""
        limited = task.area.limited
        while task.slots < len(limited):
            lane = limited[task.slots]
            assert lane.owner is not None
            if not lane.busy:
                if not lane.owner.free:
                    if not lane.parked:
                        lane.owner.queue.append(lane)
                    lane.parked.append(task)
                    return
                lane.owner.free -= 1
            lane.busy += 1
            task.slots += 1
        self.ready.append(task)

    def free_slots(self, task: Task) -> None:
        """Let another map item run in the place of a task that is over, or that waits for a person."""
        while task.slots:
            task.slots -= 1
            lane = task.area.limited[task.slots]
            lane.busy -= 1
            if not lane.busy and (owner := lane.owner):
                owner.free += 1
                while owner.free and owner.queue:
                    waiting = owner.queue.popleft()
                    parked, waiting.parked = waiting.parked, []
                    for other in parked:
                        if not other.gone:
                            self.offer(other)

    def abandon(self, body: Body) -> None:
        """Give up what is left inside a subgraph, and make its return ready."""
        if body.pending:
            body.pending = 0
            self.offer(body.task)
        self._drop(body)

    def _drop(self, body: Body) -> list[Task]:
        """Forget the tasks that are left in a body, and return the joins that waited for them."""
        for lane in body.areas():
            self.areas.pop(lane.scope, None)
        left = body.tasks()
        for task in left:
            task.gone = True
        for task in left:
            self.free_slots(task)
        return [join for task in left for join in task.watchers or ()]
