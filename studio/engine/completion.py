"""Completing an input that was stored where the state's class was not at hand, as by a server."""

from __future__ import annotations

from studio.engine.channels import Channels
from studio.engine.progress import Progress, Scope
from studio.graph.fields import Json
from studio.graph.merge import same


def completion(channels: Channels, progress: Progress) -> dict[str, Json]:
    """The values that a turn is to begin with, where they differ from the stored. Raises `StateError`."""
    root = progress.root
    cursors = list(root.cursors.values())
    if root.frames or not cursors or any(cursor.link[0].node is not None for cursor in cursors):
        return {}  # the turn has begun
    state, edited = progress.overall().state, {name for name, _ in root.call.edits}
    given, values = set(edited), {}
    for name, operation, value, _ in cursors[0].link[0].writes:
        given.add(name)
        if name not in channels.codecs or name in edited or operation == "custom":
            continue
        if operation == "replace":
            values[name] = channels.writes("The input", {name: value}, {}, "replace")[0][2]
        else:
            channels.writes("The input", {name: value}, state, "turn")
    if not progress.iterations:
        lacking = [name for name in channels.factories if name not in given and state.get(name) is None]
        values |= channels.drawn(lacking, {**state, **values})
    return {name: value for name, value in values.items() if not same(value, state.get(name))}


def check_given(channels: Channels, scope: Scope, checked: set[tuple[str, int]]) -> None:
    """Check the latest values that a run goes on from, which may have met only their class's JSON Schema."""
    edits = scope.edits()
    for cursor in (*scope.cursors.values(), *(each.caller for each in scope.frames.values() if each.caller)):
        origin = cursor.link[0]
        who = "The input" if origin.node is None else f'Node "{origin.node}"'
        latest = {name: (who, cursor.state.get(name)) for name, *_ in origin.writes}
        latest |= {name: ("An edit", value) for name, (when, value) in edits.items() if when > origin.number}
        for name, (who, value) in latest.items():
            if name in channels.schemas and (name, id(value)) not in checked:
                checked.add((name, id(value)))
                channels.schemas[name].check(who, value)
