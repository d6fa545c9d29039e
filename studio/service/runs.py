"""All that the pages and the HTTP API can do to a thread. Reading needs only a `ThreadReader`.

Each method changes the store off the event loop. One transaction makes a thread ready and queues it, so a
server that dies at any moment has either refused a request or takes it up when it starts again.
None waits for the run, and none runs user code in this process.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from studio.errors import Conflict, GraphError, NotFound, StoreError, StudioError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph
from studio.runtime.budgets import Budget
from studio.runtime.bundle import Bundle
from studio.runtime.graph_changes import changes_since
from studio.runtime.inputs import NO_OPTIONS, Options, thread_name
from studio.runtime.run import Pause
from studio.runtime.signalling import Delivery
from studio.service.admission import Admission
from studio.service.dispatcher import Dispatcher
from studio.service.file_rights import require_files
from studio.service.rights import Caller
from studio.service.workspace.project import Project
from studio.service.workspace.python_graphs import PythonGraphs
from studio.store import listing, removal
from studio.store.listing import Summary

_DEADLINE_SECONDS = 0.5

T = TypeVar("T")


def script_advice(summary: Summary) -> str | None:
    """What to do about an unfinished thread that no worker can drive."""
    if summary.runnable or summary.status in ("running", "completed"):
        return None
    return (
        f"This run has functions that only its own program holds. To go on, run "
        f'{summary.graph or "that program"} again with the thread id "{summary.thread_id}".'
    )


@dataclass(frozen=True)
class FileChange:
    """How a graph's file differs from a thread's own version, or why the file cannot be run."""

    parts: str = ""
    problem: str = ""


class Runs:
    def __init__(
        self,
        dispatcher: Dispatcher,
        project: Project,
        python_graphs: PythonGraphs,
        flush: Callable[[], Awaitable[None]],
        admission: Admission | None = None,
    ) -> None:
        self._admission = admission or Admission(dispatcher.database)
        self._threads, self._dispatcher = dispatcher.threads, dispatcher
        self._project, self._python_graphs, self._flush = project, python_graphs, flush

    async def start(
        self,
        path: str,
        input: object = None,
        *,
        thread_id: str | None = None,
        caller: Caller | None = None,
        **how: Any,
    ) -> str:
        """As `Threads.start`, for the project's graph at `path`. A new thread belongs to the `caller`."""
        if caller is not None:
            path, how["caller"] = await self.startable(caller, path), caller
            await self.require_files(caller, input)
        await self._admission.admit_run(caller, path, how.get("options", NO_OPTIONS).via)
        name, graph = thread_name(thread_id), await self._graph(path)
        how |= {"thread_id": name, "source": path if is_python_graph(path) else None}
        return await self._accept(name, partial(self._threads.start, graph, input, **how))

    async def startable(self, caller: Caller, path: str) -> str:
        """The path as threads store it, however it is spelled. Raises unless the caller may start it."""

        def checked() -> str:
            plain = self._project.graph_path(path)
            caller.require("start", plain)
            # Building runs the file, which may be any script.
            if is_python_graph(plain) and not caller.may("change") and plain not in (caller.graphs or ()):
                self._python_graphs.require_listed(plain)
            return plain

        return await asyncio.to_thread(checked)

    async def require_files(self, caller: Caller | None, given: object) -> None:
        if caller is not None and not caller.may("change"):
            await asyncio.to_thread(require_files, self._threads.database, caller, given)

    async def start_on(self, bundle: Bundle, path: str, input: object, options: Options) -> str:
        """A new thread on a bundle that was made from the project's graph at `path`."""
        name = thread_name(None)
        start = partial(self._threads.start, bundle, input, thread_id=name, source=path, options=options)
        return await self._accept(name, start)

    async def graph(self, path: str) -> Graph:
        """The project's graph at `path` as it now stands. A file's may have errors."""
        graph = await self._graph(path)
        return graph.graphs[0] if isinstance(graph, Bundle) else graph

    async def resume(self, thread_id: str, *, latest: bool = False, **how: Any) -> None:
        """As `Threads.resume`. With `latest`, the thread takes the graph as its file now stands."""
        self._admission.admit_request(how.get("caller"))
        summary = await asyncio.to_thread(self._threads.summary, thread_id)
        if advice := script_advice(summary):
            raise Conflict(advice)
        graph = await self._latest(summary, latest)
        await self._accept(thread_id, partial(self._threads.resume, thread_id, latest=graph, **how))

    async def bundle(self, path: str) -> Bundle:
        """The project's graph at `path` as it now stands, checked as it is for a run."""
        graph = await self._graph(path)
        return graph if isinstance(graph, Bundle) else await asyncio.to_thread(Bundle.checked, graph)

    async def file_changes(self, threads: Sequence[Summary]) -> dict[str, FileChange]:
        """By id, for those of these threads whose graph file is no longer the version that they run on."""
        await self._flush()
        return await asyncio.to_thread(self._file_changes, threads)

    async def budget(self, thread_id: str, *, latest: bool = False) -> Budget:
        """What the thread has spent, and the limit under which `resume` would go on."""
        graph = await self._latest(await asyncio.to_thread(self._threads.summary, thread_id), latest)
        return await asyncio.to_thread(
            lambda: self._threads.budget(thread_id, Bundle.checked(graph) if graph else None)
        )

    async def answer(self, thread_id: str, choice: object = None, **answer: Any) -> Pause:
        """As `Threads.answer`. A thread that only its script can drive is left ready: see `script_advice`."""
        await self.require_files(
            answer.get("caller"), [choice, answer.get("value"), answer.get("updates"), answer.get("comment")]
        )
        await self._flush()
        return await self._accept(thread_id, partial(self._threads.answer, thread_id, choice, **answer))

    async def signal(self, thread_id: str, name: str, value: object = None, **how: Any) -> Delivery:
        """As `Threads.signal`."""
        await self.require_files(how.get("caller"), value)
        await self._flush()
        return await self._accept(thread_id, partial(self._threads.signal, thread_id, name, value, **how))

    async def skip_wait(self, thread_id: str, pause: str, **how: Any) -> None:
        await self._flush()
        await self._accept(thread_id, partial(self._threads.skip_wait, thread_id, pause, **how))

    async def stop(self, thread_id: str, caller: Caller | None = None) -> None:
        """A worker's run ends at once; any other after its current nodes."""
        await asyncio.to_thread(self._threads.stop, thread_id, caller)
        await self._dispatcher.cancel(thread_id)

    async def pause(self, thread_id: str, hold: bool = True) -> None:
        await self._change(thread_id, partial(self._threads.pause, thread_id, hold))

    async def set_breakpoints(self, thread_id: str, paths: Collection[Sequence[str]]) -> None:
        options = Options(breakpoints=paths)
        await self._change(thread_id, partial(self._threads.set_options, thread_id, options))

    async def update_state(self, thread_id: str, updates: Mapping[str, Json], **how: Any) -> None:
        await self._change(thread_id, partial(self._threads.update_state, thread_id, updates, **how))

    async def delete(self, thread_id: str) -> None:
        await self._change(thread_id, partial(self._threads.delete, thread_id))

    async def delete_unchanged(self, seen: Sequence[Summary]) -> dict[str, removal.Fate]:
        batches = await asyncio.to_thread(list, removal.delete_unchanged(self._threads.database, seen))
        return {thread_id: fate for batch in batches for thread_id, fate in batch.items()}

    async def fork(
        self,
        thread_id: str,
        step: int,
        updates: object = None,
        *,
        latest: bool = False,
        go_on: bool = True,
        **how: Any,
    ) -> str:
        """As `Threads.fork`. Without `go_on`, the new thread is left ready."""
        graph = await self._latest(await asyncio.to_thread(self._threads.summary, thread_id), latest)
        how["new_id"] = name = thread_name(how.get("new_id"))
        fork = partial(self._threads.fork, thread_id, step, updates, latest=graph, go_on=go_on, **how)
        return await (self._accept(name, fork) if go_on else asyncio.to_thread(fork))

    async def take_up_waiting(self) -> None:
        """Hand over what was queued before a restart, then each thread whose deadline passes, for ever."""
        waiting: Callable[[], list[str]] = partial(listing.queued_for_server, self._threads.database)
        while True:
            with suppress(StoreError):  # the feed tells of it
                for thread_id in await asyncio.to_thread(waiting):
                    await self._dispatcher.hand_over(thread_id)
                waiting = self._expired
            await asyncio.sleep(_DEADLINE_SECONDS)

    def _file_changes(self, threads: Sequence[Summary]) -> dict[str, FileChange]:
        read = cache(lambda path: Bundle.checked(self._project.read_graph(path)))
        found = {}
        for thread in threads:
            name = thread.thread_id
            try:
                is_ours = (
                    thread.source == "file" and self._threads.home(name) == self._threads.database.folder
                )
                if is_ours and (parts := changes_since(self._threads, name, read(thread.graph))):
                    found[name] = FileChange(parts)
            except NotFound:
                continue  # with no file, there is nothing to choose
            except StoreError:
                raise
            except StudioError as error:
                found[name] = FileChange(problem=str(error))
        return found

    def _expired(self) -> list[str]:
        return self._threads.enforce_deadlines() + listing.left_expired(self._threads.database)

    async def _change(self, thread_id: str, change: Callable[[], object]) -> None:
        await asyncio.to_thread(change)
        self._dispatcher.signal(thread_id)

    async def _accept(self, thread_id: str, change: Callable[[], T]) -> T:
        async def accept() -> T:
            result = await asyncio.to_thread(change)
            await self._dispatcher.hand_over(thread_id)
            return result

        return await asyncio.shield(accept())  # a run belongs to no request, so it outlives a cancelled one

    async def _latest(self, summary: Summary, wanted: bool) -> Graph | None:
        await self._flush()
        # A worker builds a Python graph afresh, so such a thread always goes on with the latest.
        if not wanted or summary.source == "python":
            return None
        return await asyncio.to_thread(self._project.read_graph, summary.graph)

    async def with_schemas(self, graph: Graph) -> Graph:
        """The graph with the JSON Schemas of the classes that its channels name, for its input form."""
        return await self._python_graphs.class_schemas.described(graph)

    async def _graph(self, path: str) -> Graph | Bundle:
        self._threads.database.check()  # first, or a project that was moved would seem to lack the graph
        await self._flush()
        if not is_python_graph(path):
            graph = await asyncio.to_thread(self._project.read_graph, path)
            return await self._python_graphs.class_schemas.described(graph)
        built = self._python_graphs.built.get(path)
        if built is None or built.is_stale():
            built = await self._python_graphs.build(path)
        if errors := [problem for problem in built.problems if problem.severity == "error"]:
            raise GraphError(errors)
        return await asyncio.to_thread(Bundle.gathered, built.graph)
