"""One run of a thread in this process: all that the engine needs for it, and its result afterwards."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from uuid import uuid4

from studio.engine import drivers
from studio.engine.execution import Execution
from studio.engine.files import Files
from studio.engine.hosts import Host, LoopHost, ThreadHost
from studio.engine.inline_files import with_stored_files
from studio.engine.journal import Journal, Outcome
from studio.engine.node_api import Charge
from studio.engine.outbox import Finished
from studio.engine.plan import Plan
from studio.engine.progress import Progress
from studio.engine.replay import replayed
from studio.engine.settings import Observers, Settings
from studio.engine.values import thaw
from studio.runtime.given_files import files_given, saved
from studio.runtime.inputs import LIMITS, Options, as_values, first_input
from studio.runtime.run import Pause, Run
from studio.secrets import redact
from studio.telemetry import tracer


@dataclass(frozen=True)
class Sharing:
    """How a run shares its process with others."""

    leave: Future[None]  # once it is done, the running nodes finish and the thread is left to another driver
    one_loop: bool = False  # for the async nodes of all the runs, so that they can share clients and locks


@dataclass
class Session:
    plan: Plan
    progress: Progress
    journal: Journal
    thread_id: str
    salt: str
    settings: Mapping[str, Any]  # fields of `Settings`. Those that are `None` keep their defaults.
    pending: Callable[[], list[Pause]] = list
    queued: Callable[[], list[dict[str, Any]]] = list
    _execution: Execution | None = None

    @classmethod
    def unstored(
        cls,
        plan: Plan,
        given: object,
        thread_id: str,
        options: Options,
        on_charge: Callable[[Charge, str, int], None],
        files: Files,
    ) -> Session:
        values = saved(with_stored_files(as_values(given, "The input"), plan.conversations, files), files)
        record = first_input(plan.graph, values)
        for file in files_given(values):
            files.check(file)
        settings = {name: value for name, value in options.checked().items() if name in LIMITS}
        settings["opening"] = [record]
        return cls(plan, replayed([record]), Journal(on_charge, files), thread_id, uuid4().hex, settings)

    def blocking(
        self, observers: Observers, sharing: Sharing | None = None
    ) -> Generator[Finished, None, None]:
        host = ThreadHost(shares_loop=sharing is not None and sharing.one_loop)
        execution = self._execute(host, observers)
        if sharing is not None:
            host.may_block = False  # the process cannot be killed to stop a node
            sharing.leave.add_done_callback(lambda _: host.post(execution.wind_down))
        return drivers.blocking(execution, host)

    def awaiting(self, observers: Observers) -> drivers.Awaiting:
        host = LoopHost()
        return drivers.Awaiting(self._execute(host, observers), host)

    def abandon(self) -> None:
        """Let the thread go without driving it."""
        self._execute(ThreadHost(), Observers()).abandon(drivers.INTERRUPTED)

    def _execute(self, host: Host, observers: Observers) -> Execution:
        given = {name: value for name, value in self.settings.items() if value is not None}
        if "budget" not in given and (budget := self.plan.graph.budget) is not None:
            given["budget"] = Decimal(str(budget))
        if (active := tracer()) is not None:
            from studio.runtime.spans import RunSpans

            given["spans"] = spans = RunSpans(active, self.plan, self.thread_id)
            observers = replace(observers, listeners=[*observers.listeners, spans.hear])
        settings = Settings(
            thread_id=self.thread_id, salt=self.salt, redact=redact, **given, **vars(observers)
        )
        self._execution = Execution(self.plan, self.progress, self.journal, settings, host)
        return self._execution

    @property
    def outcome(self) -> Outcome | None:
        return self._execution.outcome if self._execution else None

    @property
    def cause(self) -> BaseException | None:
        return self.outcome.cause if self.outcome else None

    def result(self) -> Run:
        assert self._execution is not None and self._execution.outcome is not None
        outcome, state, output = self._execution.outcome, thaw(self._execution.state), self.plan.graph.output
        pending = [] if outcome.status == "completed" else self.pending()
        result = None if output is None else state.get(output)
        return Run(
            self.thread_id,
            outcome.status,
            outcome.reason,
            state,
            result,
            pending,
            outcome.detail,
            outcome.error,
            self.queued(),
        )
