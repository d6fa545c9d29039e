"""The studio as one caller's pages get it. Whatever is not named here is refused."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any, NoReturn, cast

from studio.errors import Forbidden
from studio.service.limited_runs import LimitedRuns
from studio.service.rights import ADMIN, NO_RIGHT, Caller
from studio.service.runs import Runs
from studio.service.studio import Studio
from studio.service.trying import Tries
from studio.service.workspace.bookmarks import NoBookmarks
from studio.service.workspace.python_graphs import Built
from studio.store.listing import Summary

# A page changes nothing through these. It narrows what it reads to the caller's `reach`.
_FOR_READING = "folder database files feed watcher drains is_draining flush drafts"


def limited_to(studio: Studio, caller: Caller) -> Studio:
    """A caller who may not edit gets the pages of an unattended server, in the editor too."""
    if caller == ADMIN:
        return studio
    runs = cast(Runs, LimitedRuns(studio.runs, caller))
    if caller.may("change"):
        whole = copy(studio)
        whole.caller, whole.runs, whole.tries = caller, runs, Tries(studio.database, runs)
        return whole

    def readable(thread: Summary) -> Summary:
        caller.require("read", thread.graph, thread.owner)
        return thread

    def summary(thread_id: str) -> Summary:
        return readable(studio.threads.summary(thread_id))

    def of_readable(read: Callable[[str], object]) -> Callable[[str], object]:
        return lambda thread_id: read(summary(thread_id).thread_id)

    async def build(path: str) -> Built:
        return await studio.python_graphs.build(await studio.runs.startable(caller, path))

    threads = {name: of_readable(getattr(studio.threads, name)) for name in ("get", "graph", "progress")}
    limited = _Only(
        studio,
        _FOR_READING,
        caller=caller,
        unattended=True,
        runs=runs,
        project=studio.project.read_only(),
        bookmarks=lambda graph: NoBookmarks(studio.folder, graph),
        threads=_Only(studio.threads, "database count", summary=summary, **threads),
        traces=_Only(studio.traces, watch=lambda thread, tell: studio.traces.watch(readable(thread), tell)),
        documents=_Only(studio.documents, "moved renamed_to"),
        python_graphs=_Only(studio.python_graphs, "find built file_of agreed", build=build),
        batches=_Only(studio.batches, "has_graph outdated download"),
        triggers=_Only(studio.triggers, "standings with_webhooks"),
        evals=_Only(studio.evals),
        pins=_Only(studio.pins, "of_thread"),
    )
    return cast(Studio, limited)


class _Only:
    """Stands for `whole`, with only the parts in `names` and the `replaced` ones."""

    def __init__(self, whole: object, names: str = "", **replaced: object) -> None:
        self._whole, self._names = whole, names.split()
        vars(self).update(replaced)

    def __getattr__(self, name: str) -> Any:
        part = getattr(self._whole, name)
        if name in self._names:
            return part
        return _refuse if callable(part) else _refuse()  # A page may hold a method that it never calls.


def _refuse(*_: object, **__: object) -> NoReturn:
    raise Forbidden(NO_RIGHT)
