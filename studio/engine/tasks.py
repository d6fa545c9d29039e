"""The scheduler's parts: a task is what happens next on a branch, and an area holds a scope's tasks."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from time import time
from typing import Final

from studio.engine.plan import CompiledNode, Plan
from studio.engine.progress import Cursor, Frame, Scope
from studio.engine.records import Carry, FailureRecord
from studio.engine.values import State
from studio.graph.fields import Json

# Beside the stages of cursors:
RETURN: Final = "return"  # a frame, which closes when no branch is left inside
RELEASE: Final = "release"  # the undeclared jumps of a scope, which go together


@dataclass(slots=True, eq=False)
class Area:
    """The tasks of one scope."""

    scope: Scope
    plan: Plan
    owner: Body | None
    limited: tuple[Area, ...]  # the map items that it lies in, where their map has a concurrency
    live: dict[Task, None] = field(default_factory=dict)
    active: int = 0  # live tasks that neither wait at a join nor have failed
    waiting: dict[str, Task] = field(default_factory=dict)
    jumps: Task | None = None
    visits: dict[str, int] = field(default_factory=dict)  # for the cycle guard: common to all its branches
    drained: bool = False
    busy: int = 0
    parked: list[Task] = field(default_factory=list)

    def tasks(self) -> Iterable[Task]:
        return [*self.live, self.jumps] if self.jumps else self.live

    def begin_run(self) -> None:
        """Forget what holds for one run: the cycle guard's counts, and the gates that tasks have passed."""
        self.visits = {}
        for task in self.tasks():
            task.visits, task.attempts, task.admitted = {}, 0, False
            task.state = task.reduced = task.after = None

    def enclosing(self) -> Iterator[Body]:
        owner = self.owner
        while owner is not None:
            yield owner
            owner = owner.task.area.owner


@dataclass(slots=True, eq=False)
class Body:
    """The scheduler's side of an open frame: the lanes of a control node or a subgraph."""

    frame: Frame
    task: Task
    free: int  # how many more items may run now
    lanes: list[Area] = field(default_factory=list)
    pending: int = 0
    timeout: BaseException | None = None  # the error, if a subgraph ran past its timeout
    queue: deque[Area] = field(default_factory=deque)

    def areas(self) -> list[Area]:
        """Its lanes, and those of the frames nested in it."""
        areas = list(self.lanes)
        for area in areas:
            areas += [lane for task in area.live if task.body for lane in task.body.lanes]
        return areas

    def tasks(self) -> list[Task]:
        return [task for area in self.areas() for task in area.live]


@dataclass(slots=True, eq=False)
class Task:
    """What happens next on one branch, or on several that have joined."""

    area: Area
    compiled: CompiledNode
    stage: str
    key: int  # of its visit: its lowest cursor, or its frame
    carry: Carry
    visits: dict[str, int]  # for the cycle guard: this branch's own counts, beside those of its area
    cursors: list[Cursor]
    state: State | None = None  # the state before it, once known
    reduced: dict[str, Json] | None = None  # what custom reducers made of its branches
    after: tuple[object, State] | None = None  # writes, and the state that the router saw with them
    body: Body | None = None
    watchers: list[Task] | None = None  # joins that wait for it
    slots: int = 0  # how many of its area's limited items it keeps busy
    attempts: int = 0
    admitted: bool = False  # it has passed the gates
    gone: bool = False  # it is done or abandoned

    def failure(self, iteration: int, data: dict[str, Json]) -> FailureRecord:
        return {
            "type": "failure",
            "node": self.compiled.name,
            "path": self.area.scope.path,
            "time": time(),
            "key": self.key,
            "iteration": iteration,
            "data": data,
        }

    def absorb(self, cursor: Cursor, visits: dict[str, int]) -> None:
        self.cursors.append(cursor)
        for name, count in visits.items():
            if count > self.visits.get(name, 0):
                self.visits[name] = count
