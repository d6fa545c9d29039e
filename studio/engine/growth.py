"""Checking that what parallel branches write to a channel stays within its size limit once merged.

Merging all branches at every write would be quadratic. So a bound on the merged size is kept, and they are
merged only once that passes the limit.
"""

from __future__ import annotations

from collections.abc import Sequence

from studio.engine.channels import Channels
from studio.engine.progress import Progress, Scope
from studio.engine.values import MAX_VALUE_SIZE, weight_of
from studio.engine.writes import Write


def check_growth(
    progress: Progress, scope: Scope, channels: Channels, who: str, writes: Sequence[Write]
) -> None:
    """Raises `StateError` if a write does not fit on top of what the other branches have written."""
    bounds = scope.call.bounds
    for name, _, value, _ in writes:
        key = name, scope.private.get(name)
        if key in bounds and bounds[key] + weight_of(value) > MAX_VALUE_SIZE:
            owner = _owner(scope, name)
            merged = progress.view(owner.all_cursors(), owner, channels).state
            channels.writes(f"{who}, with the branches beside it,", {name: value}, merged)
            bounds[key] = weight_of(merged[name])


def _owner(scope: Scope, name: str) -> Scope:
    """The widest scope that shares the channel: the graph, or the map item that has it to itself."""
    while scope.frame and scope.frame.scope.call is scope.call:
        if scope.frame.scope.private.get(name) is not scope.private.get(name):
            break
        scope = scope.frame.scope
    return scope
