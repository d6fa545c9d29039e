"""Brings back what a subgraph did to the channels that it shares with its caller.

A channel that it left alone is not written, and of one that it added to only the addition is. So the caller's
parallel branches and map items combine as if the subgraph's nodes were its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from studio.engine.tasks import Task
from studio.engine.values import FrozenList, restored
from studio.engine.writes import Write, edit_of, folded, keep_of
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.merge import same

_MOST_ADDED = 200  # to a list that `keep` has shortened meanwhile. More counts as a new list.


def shared_writes(
    task: Task, names: Iterable[str], began: Mapping[str, Json], ended: Mapping[str, Json]
) -> list[Write]:
    channels, who = task.area.plan.channels, f'Node "{task.compiled.name}"'
    changed = {
        name: ended[name]
        for name in names
        if name in ended and not (name in began and same(began[name], ended[name]))
    }
    return [
        _addition(name, channels.declared[name], restored(began.get(name)), value)
        if channels.collects(name)
        else (name, "replace", value, None)
        for name, _, value, _ in channels.writes(who, changed, {}, "replace", task.area.scope.private)
    ]


def _addition(name: str, channel: Channel, old: Json, new: Json) -> Write:
    """The write that takes a channel with a reducer from `old` to `new`."""
    reducer, keep = channel.effective_reducer, keep_of(channel)
    if reducer == "add" and type(new) in (int, float) and type(old or 0) in (int, float):
        more: Write = (name, "add", new - (old or 0), None)
        return more if folded(old, [more]) == new else (name, "edit", new, more)  # floats may round
    edit = edit_of(name, old, new, keep)
    if not isinstance(reducer, str):
        return edit
    if edit[3] is not None:
        addition: Write = edit[3]
        return addition
    if keep and type(new) is FrozenList:
        for count in range(1, min(len(new), _MOST_ADDED) + 1):
            if same(folded(old, [last := (name, "extend", restored(new[-count:]), keep)]), new):
                return last
    return edit
