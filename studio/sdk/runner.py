"""`GraphRunner`: a checked graph, ready to run.

The store and the diagrams are imported when they are first used, since they take longer than most runs.
"""

from __future__ import annotations

import asyncio
import copy
import logging
import os
import weakref
from collections.abc import AsyncGenerator, Callable, Generator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import aclosing, closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import BaseModel

from studio.engine.background import call_off_loop
from studio.engine.channels import Channels
from studio.engine.files import Files
from studio.engine.node_api import Charge
from studio.engine.plan import Plan
from studio.engine.store_calls import start_store_call, store_call
from studio.engine.values import thaw
from studio.errors import InputError, NotFound, ThreadBusy
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import Options, thread_name
from studio.runtime.planning import plan_of
from studio.runtime.run import Run, RunFailed
from studio.runtime.session import Session
from studio.sdk.given import prepared, prepared_answer, with_typed_paths
from studio.sdk.options import CallOptions
from studio.sdk.pending import with_own_pauses
from studio.sdk.store import Store
from studio.sdk.streams import OpenStreams

if TYPE_CHECKING:
    from studio.diagram.view import View
    from studio.runtime.costs import CostReport
    from studio.runtime.threads import Threads
    from studio.runtime.trace.history import Step

Item: TypeAlias = tuple[str, dict[str, Any], int]
Config: TypeAlias = Mapping[str, Any] | None


class GraphRunner:
    """Runs a graph. `StateGraph.compile` makes one."""

    def __init__(self, graph: Graph, checkpointer: Store | None, extra: Graph) -> None:
        if checkpointer is not None and not isinstance(checkpointer, Store):
            raise InputError(
                f"The checkpointer is {checkpointer!r}. Give a Store, such as Store() or Store('runs.db')."
            )
        given = {name: getattr(extra, name) for name in extra.model_fields_set - {"agents"}}
        self._interrupts = {name: value for name, value in given.items() if name.startswith("interrupt")}
        given |= {
            name: list(dict.fromkeys((*getattr(graph, name), *more)))
            for name, more in self._interrupts.items()
        }
        self._bundle = Bundle.checked(graph.model_copy(update=given), extra.agents).with_classes(lenient=True)
        self._graph = self._bundle.graphs[0]
        self._store = checkpointer
        self._plan: Plan | None = None
        self._streams = OpenStreams()
        self._charges: list[tuple[str, Charge, str, int]] = []  # of runs without a store
        self._files = Files()  # and their files

    @property
    def files(self) -> Files:
        """The files of its runs: `read(value)` gives a file's bytes. With no store they are in memory."""
        if self._store is None:
            return self._files
        self._store._open(self._graph.file)
        return self._store.files

    def invoke(self, initial_state: object = None, config: Config = None, **options: Any) -> Run:
        """Run or resume a thread until it ends or pauses. Raises `RunFailed` if it fails.

        Options: `thread_id`, `max_iterations`, `budget`, `once`, `if_unfinished`, `on_event`, `on_step`
        and `verbose`.
        """
        call = CallOptions.of(config, options)
        return self._through(self._open(initial_state, call), call)

    async def ainvoke(self, initial_state: object = None, config: Config = None, **options: Any) -> Run:
        """`invoke`, with async nodes on the caller's event loop."""
        call = CallOptions.of(config, options)
        session = await self._aopen(initial_state, call)
        if isinstance(session, Session):
            async for _ in session.awaiting(call.observers(False)):
                pass
        return await self._aresult(session)

    def stream(
        self, initial_state: object = None, config: Config = None, **options: Any
    ) -> Generator[Item, None, Run]:
        """Yield `(node, state, iteration)` after each node. Nothing new starts until more is asked for."""
        call = CallOptions.of(config, options)
        session = self._open(initial_state, call)
        if isinstance(session, Session):
            with closing(session.blocking(call.observers(True))) as finished:
                for node, state, iteration in finished:
                    yield node, thaw(state), iteration
        self._notify(session.thread_id)
        return _result(session)

    def astream(
        self, initial_state: object = None, config: Config = None, **options: Any
    ) -> AsyncGenerator[Item, None]:
        """`stream`, with async nodes on the caller's event loop."""
        stream = self._astream(initial_state, CallOptions.of(config, options), lambda: held() is None)
        held: Callable[[], object] = weakref.ref(stream)
        return stream

    async def _astream(
        self, given: object, call: CallOptions, is_left: Callable[[], bool]
    ) -> AsyncGenerator[Item, None]:
        session = await self._aopen(given, call)
        if isinstance(session, Session):
            with self._streams.open(session.thread_id, is_left):
                async with aclosing(session.awaiting(call.observers(True))) as finished:
                    async for node, state, iteration in finished:
                        yield node, thaw(state), iteration
        await self._aresult(session)

    def answer(
        self,
        thread_id: str,
        choice: object = None,
        *,
        value: object = None,
        pause: str | None = None,
        revision: int | None = None,
        updates: Mapping[str, Any] | None = None,
        comment: str | None = None,
        by: str | None = None,
        **options: Any,
    ) -> Run:
        """Answer a pause and go on. `pause` is its id, needed for several unless they are one tool round.

        With the `revision` that was shown, `Conflict` is raised if the pause has changed since.
        If another process drives the thread, it picks the answer up, and the run is returned as it stands.
        """
        call, threads, name = CallOptions.of(None, options), self._threads(), _named(thread_id)
        limits = self._options(call)
        limits.checked()
        self._planned()
        if updates and (self._bundle.has_classes or any(graph.typed for graph in self._bundle.graphs)):
            updates = prepared_answer(self._bundle, threads.get(name).pending, pause, updates)
        threads.answer(
            name, choice, value=value, pause=pause, revision=revision, updates=updates, comment=comment, by=by
        )
        threads.set_options(name, limits)
        try:
            session = self._take(name)
        except ThreadBusy:
            return with_own_pauses(threads.get(name))
        return self._through(session, call)

    def signal(
        self, thread_id: str, name: str, value: object = None, *, key: str | None = None, **options: Any
    ) -> Run:
        """Send a signal, and go on if the thread waits for it. One that comes early is kept.

        A `key` that the thread has had with this name makes the call a repeat, which adds no signal.
        If another process drives the thread, it picks the signal up, and the run is returned as it stands.
        """
        call, threads, thread = CallOptions.of(None, options), self._threads(), _named(thread_id)
        limits = self._options(call)
        limits.checked()
        self._planned()
        given = value.model_dump(mode="json", by_alias=True) if isinstance(value, BaseModel) else value
        if (
            threads.signal(thread, name, given, key=key) != "kept"
            and threads.summary(thread).status == "ready"
        ):
            threads.set_options(thread, limits)
            with suppress(ThreadBusy):
                session = self._take(thread)
                return self._through(session, call)
        return self.get_run(thread)

    def get_state(self, thread_id: str) -> dict[str, Any] | None:
        """The last checkpointed state, or `None` if there is no such thread."""
        if self._store is None:
            return None
        try:
            return self._threads().state(_named(thread_id), self._channels())
        except NotFound:
            return None

    def get_run(self, thread_id: str) -> Run:
        """The thread as it stands, without running anything."""
        return with_own_pauses(self._threads().get(_named(thread_id), self._channels()))

    def update_state(self, thread_id: str, updates: Mapping[str, Any], reduce: bool = False) -> None:
        """Replace values, or put them through the reducers. All pending work is kept."""
        updates = with_typed_paths(self._graph, updates)
        self._threads().update_state(_named(thread_id), updates, reduce, channels=self._channels())

    def stop(self, thread_id: str) -> None:
        """Stop the thread, after its current nodes if it is running. It can be resumed."""
        self._threads().stop(_named(thread_id))
        self._notify(_named(thread_id))

    def history(self, thread_id: str) -> list[Step]:
        """The steps in the order that they were committed. Step 0 is the input."""
        return self._threads().history(_named(thread_id))

    def fork(self, thread_id: str, step: int, updates: Mapping[str, Any] | None = None) -> str:
        """A new thread from the steps up to `step`, which are not run again. Gives its id."""
        updates = with_typed_paths(self._graph, updates)
        return self._threads().fork(_named(thread_id), step, updates, channels=self._channels())

    def cost_report(self, thread_id: str | None = None, by: str | Sequence[str] = "agent") -> CostReport:
        """What one thread cost, or all in the store: by agent, node, model, thread, graph or day."""
        from studio.runtime.costs import CostReport, cost_report
        from studio.store.ledger import Entry

        wanted = None if thread_id is None else _named(thread_id)
        if self._store is not None:
            return cost_report(self._threads().database, wanted, by)
        name = self._graph.name or ""
        entries = (Entry.of(charge, thread, name, node, key) for thread, charge, node, key in self._charges)
        return CostReport((entry for entry in entries if wanted in (None, entry.thread)), by)

    def as_dot(self, direction: str = "TD") -> str:
        from studio.diagram.dot import as_dot

        return as_dot(self._graph, direction)

    def as_mermaid(self, direction: str = "TD", style: bool = True) -> str:
        from studio.diagram.mermaid import as_mermaid

        return as_mermaid(self._graph, direction, style)

    def visualize(self, engine: str = "dot") -> View:
        """`"dot"`, `"mermaid"` or `"visnetwork"`. It shows in a notebook, and `.show()` opens a browser."""
        from studio.diagram.view import visualize

        return visualize(self._graph, engine)

    def export_diagram(
        self,
        path: str | os.PathLike[str],
        width: int = 800,
        height: int = 600,
        *,
        theme: str = "light",
        direction: str | None = None,
        notes: bool = True,
    ) -> Path:
        """Write an `.svg` or a `.png` of exactly this size, with the whole graph fitted."""
        from studio.diagram.export import export

        return export(
            self._graph, path, width=width, height=height, theme=theme, direction=direction, notes=notes
        )

    def export_slide(
        self,
        path: str | os.PathLike[str],
        width: int = 1920,
        *,
        theme: str = "light",
        direction: str | None = None,
        notes: bool = True,
    ) -> Path:
        """Write a 16:9 `.svg` or `.png`, in the layout that makes the text largest."""
        from studio.diagram.export import export

        return export(
            self._graph, path, slide=True, width=width, theme=theme, direction=direction, notes=notes
        )

    def clone(self, deep: bool = False) -> GraphRunner:
        """A copy on the same store. A deep one has its own copies of the agents' and channels' settings."""
        twin = copy.copy(self)
        twin._charges = list(self._charges)
        if deep:
            graphs = [
                graph.model_copy(
                    update={"state": copy.deepcopy(graph.state), "agents": copy.deepcopy(graph.agents)}
                )
                for graph in self._bundle.graphs
            ]
            twin._bundle, twin._graph, twin._plan = Bundle(graphs, self._bundle.children), graphs[0], None
        return twin

    def __str__(self) -> str:
        graph = self._graph
        nodes = [f"{name} ({node.kind})" for name, node in graph.nodes.items()]
        parts = {
            "nodes": ", ".join(nodes[:20]) + (", ..." if len(nodes) > 20 else ""),
            "state": ", ".join(graph.state) or "open",
            "output": graph.output,
            "agents": ", ".join(graph.agents),
            "interrupt before": ", ".join(graph.interrupt_before),
            "interrupt after": ", ".join(graph.interrupt_after),
            "checkpointer": repr(self._store) if self._store else "none",
        }
        return "\n".join([repr(self)[1:-1], *(f"  {label}: {text}" for label, text in parts.items() if text)])

    def __repr__(self) -> str:
        graph = self._graph
        name = f' "{graph.name}"' if graph.name else ""
        nodes, edges = len(graph.nodes), len(graph.edges)
        return f"<GraphRunner{name}: {nodes} node{'s' * (nodes != 1)}, {edges} edge{'s' * (edges != 1)}>"

    def _planned(self) -> Plan:
        self._plan = self._plan or plan_of(self._bundle)
        return self._plan

    def _channels(self) -> Channels:
        return Channels(self._graph.state, self._graph.folder)

    def _threads(self) -> Threads:
        if self._store is None:
            raise InputError("This runner keeps no threads. Compile the graph with checkpointer=Store().")
        from studio.runtime.threads import Threads

        return Threads(self._store._open(self._graph.file))

    def _options(self, call: CallOptions) -> Options:
        return Options(call.max_iterations, call.budget, **self._interrupts)

    def _open(self, given: object, call: CallOptions) -> Session | Run:
        values, doubted = prepared(self._graph, given, "The input")
        if isinstance(session := self._begin(values, call), Session) and doubted:
            session.settings = {**session.settings, "doubted": doubted}
        return session

    def _begin(self, given: object, call: CallOptions) -> Session | Run:
        name = thread_name(call.thread_id)
        if self._store is None:
            if why := self._bundle.why_it_pauses():
                raise InputError(f"The graph can pause, since {why}. Compile it with checkpointer=Store().")
            return Session.unstored(
                self._planned(), given, name, self._options(call), partial(self._charged, name), self._files
            )
        if call.thread_id is None and any(
            g.interrupt_before or g.interrupt_after for g in self._bundle.graphs
        ):
            raise InputError(
                'A graph with interrupts needs a thread_id to resume by: invoke(..., thread_id="t1").'
            )
        self._planned()
        self._threads().start(
            self._bundle,
            given,
            thread_id=name,
            once=call.once,
            if_unfinished=call.if_unfinished,
            latest=True,
            channels=self._channels(),
            options=self._options(call),
        )
        try:
            return self._take(name)
        except ThreadBusy:
            if call.if_unfinished != "queue":
                raise
            return self._threads().get(name, self._channels())  # its driver takes the input

    async def _aopen(self, given: object, call: CallOptions) -> Session | Run:
        if self._store is None:
            return self._open(given, call)
        await self._streams.let_go(str(call.thread_id))
        opening = start_store_call(partial(self._open, given, call))
        try:
            return await asyncio.wrap_future(opening)
        except asyncio.CancelledError:
            opening.add_done_callback(_let_go)
            raise

    async def _aresult(self, session: Session | Run) -> Run:
        """The pauses of a run that has not completed are read from the store."""
        if self._graph.notify:
            await call_off_loop(self._notify, session.thread_id)
        return _result(session) if self._store is None else await store_call(partial(_result, session))

    def _take(self, thread_id: str) -> Session | Run:
        from studio.runtime.driving import take
        from studio.runtime.plan_loader import PlanLoader

        threads = self._threads()
        loader = PlanLoader(threads.database, own=self._bundle, plans={self._bundle: self._planned()})
        return take(loader, thread_id) or threads.get(thread_id)

    def _through(self, session: Session | Run, call: CallOptions) -> Run:
        if isinstance(session, Session):
            for _ in session.blocking(call.observers(False)):
                pass
        self._notify(session.thread_id)
        return _result(session)

    def _notify(self, thread_id: str) -> None:
        """Try the thread's notifications once, since there may be no server to."""
        if self._graph.notify and self._store is not None:
            from studio.runtime.notify.sending import send_once
            from studio.store.outbox import Scope

            for warning in send_once(self._threads().database, Scope(thread_id)):
                logging.getLogger("studio").warning("%s: %s", thread_id, warning)

    def _charged(self, thread_id: str, charge: Charge, node: str, visit: int) -> None:
        self._charges.append((thread_id, charge, node, visit))


def _named(thread_id: object) -> str:
    if thread_id is None or isinstance(thread_id, Mapping):
        raise InputError(f'Give the thread\'s id, such as "t1" or run.thread_id, not {thread_id!r:.80}.')
    return thread_name(thread_id)


def _let_go(opening: Future[Session | Run]) -> None:
    if opening.exception() is None and isinstance(session := opening.result(), Session):
        start_store_call(session.abandon)


def _result(session: Session | Run) -> Run:
    run = with_own_pauses(session.result() if isinstance(session, Session) else session)
    has_only_queued = isinstance(session, Run) and run.queued  # the failure is an earlier call's
    if run.status == "failed" and not has_only_queued:
        raise RunFailed(run) from (session.cause if isinstance(session, Session) else None)
    return run
