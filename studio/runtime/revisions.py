"""Keeping what a pause shows in step with edits of the state. It runs no user code.

A pause that an edit has changed is recorded again, under the same id and the next revision. A question comes
from a node's own code, so the engine checks that one when the node runs again. It does the same for a tool's
approval that is answered, but not yet acted on.
"""

from __future__ import annotations

from time import time

from studio.engine.copies import lean_pause, with_copies
from studio.engine.gates import approval_message
from studio.engine.progress import Cursor, Progress
from studio.engine.records import PauseRecord, StepRecord
from studio.engine.replay import replay, unpack_reduced
from studio.engine.values import State, restored, thaw
from studio.errors import ExpressionError
from studio.graph.fields import Json
from studio.graph.kinds import ApprovalNode
from studio.graph.merge import same
from studio.graph.model import Graph
from studio.graph.structure import Structure
from studio.runtime.bundle import Bundle
from studio.store import pauses
from studio.store.database import Connection


class Branches:
    """The states that a thread's pauses hold up. Each method takes the record of a pause."""

    def __init__(self, progress: Progress, bundle: Bundle) -> None:
        self._progress, self._bundle = progress, bundle

    def graph(self, pause: PauseRecord) -> Graph:
        return self._bundle.graph_at(pause["path"])

    def whole(self, pause: PauseRecord) -> PauseRecord:
        cursor = self._progress.cursors.get(pause["key"])
        return with_copies(pause, cursor.state) if cursor else pause

    def lean(self, pause: PauseRecord) -> PauseRecord:
        return lean_pause(pause, self._progress.cursors[pause["key"]].state)

    def state(self, pause: PauseRecord) -> State:
        """What the branch goes on with once the pause is answered."""
        if not (cursors := self._cursors(pause)):
            return State()
        scope = cursors[0].scope
        merged = self._progress.view(cursors, scope)
        # Only the run could apply reducers written in Python, so its values stand until they are edited.
        known = {name: value for values in _channels_in(pause).values() for name, value in values.items()}
        known |= unpack_reduced(pause.get("reduced", ()), cursors)
        arrived = max(cursor.link[0].number for cursor in cursors)
        edited = {name for name, (number, _) in scope.edits().items() if number > arrived}
        return merged.state.changed({name: restored(known[name]) for name in known if name not in edited})

    def _cursors(self, pause: PauseRecord) -> list[Cursor]:
        if (first := self._progress.cursors.get(pause["key"])) is None:
            return []
        place = first.node, first.stage
        here = [each for each in first.scope.cursors.values() if (each.node, each.stage) == place]
        if len(here) == 1 or "passed" in first.carry or pause["slot"] == "after":
            return [first]
        return here if first.node in Structure(self.graph(pause)).joins else [first]

    def followed(self, approval: PauseRecord) -> PauseRecord:
        """The approval of a node or a tool as it reads on the present state: itself, or its next revision."""
        spec, cursors = self.graph(approval).nodes.get(approval["node"]), self._cursors(approval)
        asked = approval["data"]
        if not cursors or not (isinstance(spec, ApprovalNode) or asked["kind"] == "tool"):
            return approval
        state, message = self.state(approval), asked["message"]
        if error := next((cursor.carry["error"] for cursor in cursors if "error" in cursor.carry), None):
            state = state.changed({"error": restored(error)})
        try:
            if isinstance(spec, ApprovalNode):
                message = approval_message(approval["node"], spec, state)
        except ExpressionError as failure:
            message = f"The message cannot be worked out on the edited state. {failure}"
        parts = _channels_in(approval).items()
        values = {part: {name: state.get(name) for name in names} for part, names in parts}
        now = {**asked, "message": message, "data": {**asked["data"], **thaw(values)}}
        return approval if same(now, asked) else {**_next(approval), "data": now}


def _channels_in(pause: PauseRecord) -> dict[str, dict[str, Json]]:
    """The parts of a pause's data that hold channels. What a tool's pause lets one edit are arguments."""
    asked = pause["data"]
    parts = ("show",) if asked["kind"] == "tool" else ("show", "edit")
    return {part: asked["data"][part] for part in parts if part in asked["data"]}


def _next(pause: PauseRecord) -> PauseRecord:
    return {**pause, "revision": pause.get("revision", 1) + 1, "time": time()}


def follow_edit(
    connection: Connection, key: int, progress: Progress, bundle: Bundle, edit: StepRecord
) -> list[str]:
    """Apply the edit to `progress`, and revise the pauses that it changes. Gives their ids.

    An approval that is answered, but not yet acted on, is asked again if the edit changes what it showed.
    """
    branches = Branches(progress, bundle)
    waiting = [
        (
            row,
            branches.whole(record)
            if "revision" in record or row.kind != "approval"
            else branches.followed(record),
        )
        for row, record in pauses.with_records(connection, key, ("approval", "interrupt", "tool"))
        if row.state == "open" or (row.state, row.kind) == ("answered", "approval")
    ]
    before = {row.id: branches.state(record) for row, record in waiting if row.kind == "interrupt"}
    replay(progress, edit)
    revised: list[PauseRecord] = []
    void: list[PauseRecord] = []
    for row, record in waiting:
        if row.kind == "interrupt":
            if not same(before[row.id], branches.state(record)):
                revised.append(_next(record))
        elif (now := branches.followed(record)) is not record:
            (revised if row.state == "open" else void).append(now)
    pauses.revise(connection, key, [branches.lean(record) for record in revised])
    pauses.put_away(connection, key, [record["data"]["id"] for record in void])
    return [record["data"]["id"] for record in revised]
