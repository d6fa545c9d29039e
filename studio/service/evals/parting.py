"""The first node where two runs differ.

Every step comes after those that led to it, so nothing before that node explains the difference.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from difflib import unified_diff
from typing import NamedTuple

from studio.engine.records import Path
from studio.service.evals.course import Passage
from studio.service.evals.masking import Mask
from studio.service.evals.sides import RunTexts, Texts
from studio.service.evals.sides import Side as Side
from studio.store.database import Database
from studio.text.wording import place

_ASPECTS = [field.name for field in fields(Side)][2:]
_REQUEST = ("model", "settings", "instructions", "context", "prompt")

_Place = tuple[Path, str, str, int]  # a passage's path, node and role, and its number among such


class Difference(NamedTuple):
    aspect: str  # one of the texts of a `Side`
    old: str
    new: str


@dataclass(frozen=True)
class Parting:
    node: str
    path: Path  # the subgraphs and map items that it is in
    visit: int  # from 1, among the node's visits there
    words: str  # as in "The prompt is the same, and only the reply differs."
    old: Side
    new: Side
    differences: Sequence[Difference]  # what to show, causes first

    @property
    def place(self) -> str:
        """As in `each[2]/summarise (visit 2)`."""
        return place(self.path, self.node) + (f" (visit {self.visit})" if self.visit > 1 else "")

    def unified(self) -> str:
        """The differences as a unified diff, for a terminal."""
        return "\n".join(
            line
            for aspect, old, new in self.differences
            for line in unified_diff(
                _lines(old), _lines(new), f"old {aspect}", f"new {aspect}", n=2, lineterm=""
            )
        )


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def first_difference(database: Database, old_thread: str, new_thread: str) -> Parting | None:
    """`None` if the runs did the same. Raises `NotFound` if a thread is gone."""
    old, new = RunTexts(database, old_thread), RunTexts(database, new_thread)
    olds, news = _by_place(old.passages), _by_place(new.passages)
    shared = [at for at in news if at in olds]
    # A branch that another's failure or finish cut short, and a UUID, count only if nothing else differs.
    ended = [at for at in shared if all(it.is_finished or it.error for it in (olds[at], news[at]))]
    others = [at for at in news | olds if at[2] == "visit" or (at in olds and at in news)]
    for places, uuids in ((ended, True), (others, True), (ended, False)):
        mask = Mask((old_thread, new_thread), (old.span, new.span), uuids)
        for at in places:
            if parting := _parting(at, (old, olds.get(at)), (new, news.get(at)), mask):
                return parting
    return None


def _by_place(passages: Sequence[Passage]) -> dict[_Place, Passage]:
    counts, found = Counter[tuple[Path, str, str]](), dict[_Place, Passage]()
    for passage in passages:
        counts[kind := (passage.path, passage.node, passage.role)] += 1
        found[*kind, counts[kind]] = passage
    return found


_At = tuple[RunTexts, Passage | None]


def _parting(at: _Place, old: _At, new: _At, mask: Mask) -> Parting | None:
    sides = old, new
    calls = _first_unlike(*([mask(call) for call in run.calls(it)] if it else [] for run, it in sides))
    before, after = (
        call | (mask(run.outcome(it)) if it else {}) for call, (run, it) in zip(calls, sides, strict=True)
    )
    differing = [aspect for aspect in _ASPECTS if before.get(aspect, "") != after.get(aspect, "")]
    if not differing and (old[1] is None) == (new[1] is None):
        return None
    shown = _worth_showing(differing, before, after)
    path, node, _, number = at
    return Parting(
        node,
        path,
        number,
        _words(shown, before, after, old[1], new[1]),
        Side(old[0].thread_id, old[1].step if old[1] else None, **before),
        Side(new[0].thread_id, new[1].step if new[1] else None, **after),
        [Difference(aspect, before.get(aspect, ""), after.get(aspect, "")) for aspect in shown],
    )


def _first_unlike(old: list[Texts], new: list[Texts]) -> tuple[Texts, Texts]:
    """A call of each. They are stored as they finish, so their order is no difference."""
    only_old, only_new = list(old), []
    for call in new:
        if call in only_old:
            only_old.remove(call)
        else:
            only_new.append(call)
    if not only_old and not only_new:
        return (new[-1], new[-1]) if new else ({}, {})
    if not only_new:
        return only_old[0], {}
    call = only_new[0]

    def likeness(other: Texts) -> tuple[bool, ...]:
        """First by which tool it calls, then by what it asks."""
        tools = (each.get("call", "").partition(" ")[0] for each in (call, other))
        return len(set(tools)) == 1, *(
            call.get(key) == other.get(key) for key in ("call", "instructions", "prompt")
        )

    return max((other for other in only_old if other.keys() == call.keys()), key=likeness, default={}), call


def _worth_showing(differing: list[str], old: Texts, new: Texts) -> list[str]:
    """What follows as a matter of course is left out."""
    if "error" in differing:
        asked = [
            it for it in differing if it in (*_REQUEST, "reply", "call", "result") and it in old and it in new
        ]
        return [*asked, "error"]
    if "reply" in differing or "result" in differing:
        return [aspect for aspect in differing if aspect != "writes"]
    return differing


def _words(shown: list[str], old: Texts, new: Texts, before: Passage | None, after: Passage | None) -> str:
    if before is None or after is None:
        return f"Only the {'old' if before else 'new'} run came here."
    if "error" in shown:
        if before.error and after.error:
            return "Both runs failed here, with different errors."
        return f"The {'old' if before.error else 'new'} run failed here."
    if before.is_finished != after.is_finished:
        return f"The {'new' if before.is_finished else 'old'} run did not finish this node."
    if old.keys() != new.keys():
        return f"The {'old' if len(old) > len(new) else 'new'} run made a call that the other did not."
    if causes := [aspect for aspect in shown if aspect in _REQUEST]:
        named = " and the ".join(filter(None, [", the ".join(causes[:-1]), causes[-1]]))
        verb = "differ" if len(causes) > 1 or causes[0].endswith("s") else "differs"
        reply = "and so does the reply" if "reply" in shown else "but the reply is the same"
        return f"The {named} {verb}, {reply}."
    return {
        "input": "What it was given differs.",
        "reply": "The prompt is the same, and only the reply differs.",
        "call": "It makes a different call.",
        "result": "The call is the same, and only its result differs.",
        "writes": "It writes something else.",
        "route": "It takes another route.",
    }[shown[0]]
