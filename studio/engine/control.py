"""Control nodes and subgraphs: opening a frame for their branches, and going on when those return."""

from __future__ import annotations

from collections.abc import Mapping
from time import time

from studio.engine import doubts, routing
from studio.engine.failures import retry_wait
from studio.engine.plan import Plan
from studio.engine.progress import Cursor
from studio.engine.records import ENTER, FAILED, Carry, Move, Opening, StepDraft
from studio.engine.sharing import shared_writes
from studio.engine.stepper import Stepper, retries_left
from studio.engine.tasks import Body, Task
from studio.engine.typed.codec import as_json, note_losses, plain
from studio.engine.typed.planning import item_codec
from studio.engine.values import State, Unstorable, freeze
from studio.engine.writes import updates_of
from studio.errors import StateError, StudioError
from studio.graph.fields import START, Json
from studio.graph.kinds import LoopNode, MapNode, SubgraphNode

MAX_MAP_ITEMS = 100_000


class ControlError(StudioError):
    """A loop or a map cannot go on with what it was given."""


class Control:
    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper

    def enter(self, task: Task) -> Body | None:
        stepper, compiled, scope = self._stepper, task.compiled, task.area.scope
        spec, state = compiled.spec, stepper.shown(task)
        if isinstance(spec, SubgraphNode):
            return self._call(task, spec, state)
        if isinstance(spec, LoopNode):
            self._next_pass(task, spec, 0, self._times(task, state))
        elif isinstance(spec, MapNode):
            lost: list[object] = []
            opening: Opening = {
                "kind": "map",
                "items": _items(task, spec, state, lost),
                "variable": spec.as_,
                "locals": spec.locals,
            }
            if lost:
                stepper.warn(
                    [doubts.untyped_items(compiled.name, spec.as_, lost[0])], compiled.name, scope.path
                )
            moves = routing.onward(compiled, scope, ("body",), plain=False, opening="map")
            stepper.step(task, "node", {"opens": opening, "next": moves})
        elif compiled.returns:
            routes = routing.control_routes(compiled, state)
            moves = routing.onward(compiled, scope, routes, plain=False, opening="branch")
            stepper.step(task, "node", {"opens": {"kind": "branch"}, "next": moves})
        else:
            stepper.conclude(task, (), {})
        return None

    def close(self, task: Task, body: Body) -> None:
        """Return from a control node or a subgraph, once no branch is left in its body."""
        stepper, spec, opening = self._stepper, task.compiled.spec, body.frame.record["opens"]
        stepper.seen(task)
        if isinstance(spec, SubgraphNode):
            self._return(task, body, spec)
        elif error := _first_error(task.cursors):
            stepper.fail(task, error)
        elif isinstance(spec, LoopNode) and not body.frame.broke:
            self._next_pass(task, spec, opening["passes"], opening["times"])
        else:
            stepper.conclude(task, (), {}, "pass")

    def release(self, task: Task) -> None:
        """Follow a scope's undeclared jumps. Those that go to the same node are joined."""
        stepper, area = self._stepper, task.area
        groups: dict[str, Task] = {}
        for cursor in task.cursors:
            if cursor.node not in groups:
                groups[cursor.node] = Task(area, area.plan.nodes[cursor.node], ENTER, cursor.id, {}, {}, [])
            groups[cursor.node].cursors.append(cursor)
        for group in groups.values():
            stepper.seen(group)  # first, since no jump may have been followed if a reducer fails
        made = [
            cursor
            for name, group in groups.items()
            for cursor in stepper.record(group, "pass", {"next": (Move(name, ENTER),)})[0]
        ]
        stepper.schedule.settle(task, made, None)

    def _times(self, task: Task, state: State) -> int | None:
        if "times" not in task.compiled.expressions:
            return None
        times = task.compiled.expressions["times"](state)
        if isinstance(times, bool) or not isinstance(times, int | float) or times < 0 or times % 1:
            raise ControlError(
                f'Node "{task.compiled.name}": `times` is {times!r}. It must be a whole number, 0 or more.'
            )
        return int(times)

    def _next_pass(self, task: Task, spec: LoopNode, passes: int, times: int | None) -> None:
        stepper, compiled = self._stepper, task.compiled
        until = compiled.expressions.get("until")
        if (times is not None and passes >= times) or (until is not None and until(stepper.shown(task))):
            stepper.conclude(task, (), {}, "pass" if passes else "node")
            return
        if passes >= spec.max_passes:
            raise ControlError(
                f'Node "{compiled.name}" reached max_passes ({spec.max_passes:,}) and is not done. '
                "Check its condition, or raise max_passes."
            )
        moves = routing.onward(compiled, task.area.scope, ("body",), plain=False, opening="loop")
        draft: StepDraft = {"opens": {"kind": "loop", "passes": passes + 1, "times": times}, "next": moves}
        stepper.step(task, "pass" if passes else "node", draft)

    def _call(self, task: Task, spec: SubgraphNode, state: State) -> Body | None:
        compiled, child = task.compiled, task.compiled.child
        assert child is not None
        who = f'Node "{compiled.name}", in its inputs,'
        given = {name: state[name] for name in spec.shares if name in state}
        given |= {name: compiled.expressions[f"inputs.{name}"](state) for name in spec.inputs}
        doubted: list[doubts.Doubt] = []
        if compiled.types and not child.types:
            doubted += doubts.flattened(who, given)
            given = {name: plain(value) for name, value in given.items()}
        values = updates_of(child.channels.writes(who, given, {}, "replace", doubted=doubted))
        if missing := child.channels.missing(values):
            raise StateError(
                f'Node "{compiled.name}" gives its subgraph no "{missing[0]}", which it requires.'
            )
        self._stepper.warn(doubted, compiled.name, task.area.scope.path)
        opening: Opening = {
            "kind": "subgraph",
            "state": child.channels.defaults(values) | values,
            "open": not child.graph.state,
        }
        if "failures" in task.carry:
            opening["failures"] = task.carry["failures"]
        draft: StepDraft = {"opens": opening, "next": routing.first_moves(child.structure.edges_from[START])}
        if "error" in task.carry:
            draft["carry"] = {"error": task.carry["error"]}
        return self._stepper.step(task, "pass", draft)

    def _return(self, task: Task, body: Body, spec: SubgraphNode) -> None:
        stepper, lane = self._stepper, body.lanes[0]
        cursors = lane.scope.all_cursors()
        merged = stepper.progress.view(cursors, lane.scope, lane.plan.channels)
        stepper.warn_of_clashes(merged, None, lane.scope.path)
        error = body.timeout or (
            not lane.scope.call.finished and _first_error([cursors[i] for i in merged.order])
        )
        if not error:
            update = {ours: merged.state[theirs] for ours, theirs in spec.outputs.items()}
            began = body.frame.record["opens"]["state"]
            writes = shared_writes(task, spec.shares, began, merged.state) + stepper.writes(task, update)
            stepper.warn(
                _passed_through(task, spec, lane.plan, update), task.compiled.name, task.area.scope.path
            )
            stepper.conclude(task, writes, {}, more={"work": True})
        elif spec.retry is not None and retries_left(body):
            failures = body.frame.record["opens"].get("failures", 0) + 1
            wait = retry_wait(spec.retry, failures)
            described = stepper.described(task, error)
            stepper.failure(task, described, attempt=failures, attempts=spec.retry.attempts, wait=wait)
            carry: Carry = {**body.frame.record.get("carry", {}), "failures": failures, "passed": True}
            carry["failed"] = time()
            stepper.step(task, "pass", {"next": (Move(task.compiled.name, ENTER),), "carry": carry})
        else:
            stepper.fail(task, error)


def _passed_through(
    task: Task, spec: SubgraphNode, child: Plan, update: Mapping[str, Json]
) -> list[doubts.Doubt]:
    """The channels whose value went into a subgraph and came back, to be added to itself."""
    seen = task.state or State()
    return [
        doubts.doubled(f'Node "{task.compiled.name}"', ours)
        for ours, theirs in spec.outputs.items()
        if task.area.plan.channels.adds(ours)
        and spec.inputs.get(theirs) == ours
        and seen.get(ours)
        and (child.channels.adds(theirs) or update[ours] == seen[ours])
    ]


def _first_error(cursors: list[Cursor]) -> dict[str, Json] | None:
    return next((cursor.carry["error"] for cursor in cursors if cursor.stage == FAILED), None)


def _items(task: Task, spec: MapNode, state: State, lost: list[object]) -> Json:
    name, over = task.compiled.name, task.compiled.expressions["over"](state)
    if not isinstance(over, list | tuple | range):
        what = "an object" if isinstance(over, Mapping) else f"a {type(over).__name__}"
        what = "null" if over is None else what
        raise ControlError(f'Node "{name}": `over` is {what}. It must be a list.')
    if len(over) > MAX_MAP_ITEMS:
        raise ControlError(
            f'Node "{name}": `over` has {len(over):,} items, and a map takes at most {MAX_MAP_ITEMS:,}. '
            "Map over batches of them, or use `studio batch`."
        )
    try:
        items = list(over) if isinstance(over, range) else over
        if (types := task.compiled.types) is None:
            return freeze(items)
        if codec := item_codec(spec, task.area.plan.graph, types):
            return codec.encode_all(list(items), lost)
        note_losses(items, stored := as_json(items), lost)
        return stored
    except Unstorable as error:
        raise ControlError(f'Node "{name}": `over` holds {error.args[0]}. {error.args[1]}') from None
