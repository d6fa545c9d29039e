"""Checking and storing a signal, and skipping a wait. Each needs the thread's row locked."""

from __future__ import annotations

from typing import Literal, TypeAlias

from studio.engine.channels import Channels
from studio.engine.journal import WAITS
from studio.engine.records import PauseRecord
from studio.errors import AlreadyAnswered, Conflict, InputError, NotFound, did_you_mean
from studio.graph.channels import Channel
from studio.graph.expressions.value_types import accepted_by
from studio.graph.fields import Json
from studio.graph.kinds import MapNode, WaitNode
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import MAX_ID_LENGTH, BadValue, checked, storable
from studio.store import lifecycle, pauses, rows, signals
from studio.store.database import Connection
from studio.store.lifecycle import Assignment

MAX_KEPT = 1000  # signals of one thread that no wait has taken

# A wait took it; it is kept for a later wait; or its key had been sent before, and nothing was done.
Delivery: TypeAlias = Literal["delivered", "kept", "repeated"]


def send(
    connection: Connection,
    row: rows.ThreadRow,
    bundle: Bundle,
    name: str,
    value: object,
    key: str | None,
    by: str | None,
    pause: str | None,
) -> Delivery:
    if key is not None and not (isinstance(key, str) and 0 < len(key) <= MAX_ID_LENGTH and key.isprintable()):
        raise InputError(f"A signal's key is a line of 1 to {MAX_ID_LENGTH} characters, not {key!r:.80}.")
    waits = waits_for(bundle, row.id, name)
    if key is not None and signals.has(connection, row.key, name, key):
        return "repeated"
    if row.phase == "completed":
        raise Conflict(f'Thread "{row.id}" has completed, so the signal "{name}" was not used.')
    asked = signals.next_wait(connection, row.key, name) if pause is None else _open(connection, row, pause)
    if asked is not None:
        node = bundle.graph_at(tuple(asked["path"])).nodes.get(asked["node"])
        waits = [each for each in waits if each[1] is node] or waits
    given = {"choice": None, "value": _fitting(name, value, waits), "by": by}
    if asked is None and len(signals.kept(connection, row.key)) >= MAX_KEPT:
        raise Conflict(
            f'Thread "{row.id}" has {MAX_KEPT:,} signals that no wait has taken, and keeps no more.'
        )
    signals.add(connection, row.key, name, key, None if asked else given)
    if asked is None:
        return "kept"
    pauses.answer(connection, row.key, [asked["data"]["id"]], given)
    return "delivered"


def waits_for(bundle: Bundle, thread_id: str, name: object) -> list[tuple[Graph, WaitNode]]:
    """The nodes that wait for a signal of this name, each with its graph."""
    waits = [(graph, it) for graph in bundle.graphs for it in graph.nodes.values() if type(it) is WaitNode]
    if isinstance(name, str) and (found := [each for each in waits if each[1].signal == name]):
        return found
    known = dict.fromkeys(node.signal for _, node in waits if node.signal)
    hint = did_you_mean(str(name), known) or (f" Its signals are: {', '.join(known)}." if known else "")
    raise NotFound(f'The graph of thread "{thread_id}" never waits for a signal "{name!s:.100}".{hint}')


def value_channel(graph: Graph, node: WaitNode) -> Channel | None:
    """A channel of the type that the signal's value must have, for reading one that a person types."""
    channel = graph.state.get(node.into or "")
    if channel is None or channel.effective_reducer == "replace":
        return channel
    return Channel.model_validate({"type": accepted_by(channel)})


def _fitting(name: str, value: object, waits: list[tuple[Graph, WaitNode]]) -> Json:
    """The value as JSON, if it fits a wait that may take it, as far as can be told without user code."""
    value, misfits = storable({"value": value})["value"], []
    for graph, node in waits:
        channels = Channels(graph.state)
        is_an_item = any(type(it) is MapNode and it.as_ == node.into for it in graph.nodes.values())
        if node.into is None or node.into not in graph.state or is_an_item or channels.is_custom(node.into):
            return value
        try:
            checked(channels, f'The signal "{name}"', {node.into: value}, {}, "turn")
            return value
        except BadValue as error:
            misfits.append(error)
    raise BadValue(f"{misfits[0]} The signal was not used.")


def _open(connection: Connection, row: rows.ThreadRow, pause: str) -> PauseRecord:
    found = pauses.find(connection, thread_id=row.id, pause_id=pause)
    if not found or found[0].kind not in WAITS:
        raise NotFound(f'Thread "{row.id}" has no wait "{pause!s:.80}".')
    if found[0].state != "open":
        raise AlreadyAnswered(f'The wait at "{found[0].data["node"]}" is over already.')
    record: PauseRecord = found[0].data
    return record


def skip(connection: Connection, row: rows.ThreadRow, pause: str, times_out: bool) -> None:
    _open(connection, row, pause)
    if times_out:
        pauses.expire_now(connection, row.key, pause)
    else:
        pauses.answer(connection, row.key, [pause], {"choice": "skip"})


def wake(
    connection: Connection, row: rows.ThreadRow, assignment: Assignment, pins: list[Json] | None
) -> None:
    """A wait is over. A thread that has stopped or failed goes on only when a person resumes it."""
    if row.phase in ("paused", "ready"):
        lifecycle.resume(connection, row, assignment, pins=pins)
    else:
        rows.change(connection, row.key, pins=pins)
