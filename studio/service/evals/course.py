"""A run's steps in an order that does not depend on timing.

A step comes after all those that led to it. Parallel branches come one whole branch after another, in the
order of their edges, and the items of a map in the order of its list.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from studio.engine.copies import with_copies
from studio.engine.gates import address
from studio.engine.progress import Progress
from studio.engine.records import ROUTE, STEPS, CallRecord, Move, Path, Record, StepRecord
from studio.engine.replay import replay
from studio.engine.writes import Write
from studio.graph.fields import START, Json


@dataclass(eq=False)
class Passage:
    """A node's visit, or the `return` to it from its body, or what happened at it `between` those."""

    node: str
    path: Path
    role: Literal["visit", "return", "between"] = "visit"
    is_finished: bool = False
    step: int | None = None
    given: Json = None  # a map's items, or a subgraph's state
    calls: list[CallRecord] = field(default_factory=list)
    error: dict[str, Json] | None = None
    writes: Sequence[Write] = ()
    moves: Sequence[Move] = ()
    after: list[Passage] = field(default_factory=list, repr=False)  # those that lead to it
    waits: int = 0  # for so many of the branches that lead to it
    made: range = range(0)  # the cursors of the branches that leave it


def course(records: Iterable[Record]) -> list[Passage]:
    """The visits that failed or were cut short come last."""
    progress, roots = Progress(), list[Passage]()
    takers: dict[int, Passage] = {}
    begun: dict[int, Passage] = {}  # by iteration
    for record in records:
        if record["type"] in STEPS:
            taken, last_id = _taken(progress, record), progress.last_id
            change = replay(progress, record)
            assert change is not None
            if taken or record["type"] == "input":
                passage = _finished(with_copies(record, change[0]) if "copies" in record else record, begun)
                passage.writes, passage.waits = change[1], len(taken)
                passage.made = range(last_id + 1, progress.last_id + 1)
                takers |= dict.fromkeys(taken, passage)
                roots += [] if taken else [passage]
            continue
        replay(progress, record)
        if record["type"] == "start" or record["type"] == "call" or record["type"] == "failure":
            role: Literal["return", "visit"] = "return" if record["key"] in progress.frames else "visit"
            new = Passage(record["node"], tuple(record.get("path", ())), role)
            passage = begun.setdefault(record["iteration"], new)
            passage.error = record["data"] if record["type"] == "failure" else None
            passage.calls += [record] if record["type"] == "call" else []
    unfinished = sorted(begun.values(), key=lambda each: (list(map(str, each.path)), each.node))
    return [*_in_order(roots, takers), *unfinished]


def path_of(passages: Iterable[Passage]) -> list[str]:
    """The nodes that ran. One in a subgraph is named as in `research/search`."""
    return [
        "/".join(address(each.path, each.node))
        for each in passages
        if each.role == "visit" and each.node != START
    ]


def _taken(progress: Progress, record: StepRecord) -> list[int]:
    """The cursors of the branches that lead to a step. An edit of the whole state has none."""
    if "closes" in record:
        lanes = progress.frames[record["closes"]].lanes
        return [cursor for lane in lanes for scope in lane.within(calls=True) for cursor in scope.cursors]
    return list(progress.cursors) if record["type"] in ("input", "discard") else record.get("took", [])


def _finished(record: StepRecord, begun: dict[int, Passage]) -> Passage:
    is_visit = record["type"] in ("input", "node") or "opens" in record
    passage = begun.pop(record.get("iteration", 0), None) if is_visit or "closes" in record else None
    passage = passage or Passage(record.get("node", START), tuple(record.get("path", ())))
    passage.role = "return" if "closes" in record else "visit" if is_visit else "between"
    passage.step, passage.error, passage.moves = (
        record.get("step"),
        record.get("error"),
        record.get("next", ()),
    )
    if opening := record.get("opens"):
        passage.given = opening.get("items", opening.get("state"))
    return passage


def _in_order(roots: list[Passage], takers: dict[int, Passage]) -> Iterator[Passage]:
    unrouted: defaultdict[tuple[Path, str], list[Passage]] = defaultdict(list)
    due = roots[::-1]
    while due:
        passage = due.pop()
        waiting = unrouted[passage.path, passage.node]
        if waiting and passage.role == "between":  # an interrupt after the node had put its routing off
            visit = waiting.pop()
            visit.writes, visit.moves = [*visit.writes, *passage.writes], passage.moves
        else:
            yield (visit := passage)
        visit.is_finished = all(stage != ROUTE for _, stage, _, _, _ in visit.moves)
        waiting += [] if visit.is_finished else [visit]
        ready = []
        for cursor in passage.made:
            if following := takers.get(cursor):
                following.after.append(visit)
                following.waits -= 1
                ready += [] if following.waits else [following]
        due += reversed(ready)
