"""One call's hold on a thread, from which an execution is made and a `Run` is read afterwards."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import uuid4

from studio.engine import drivers
from studio.engine.events import Event
from studio.engine.execution import Execution
from studio.engine.hosts import Host, LoopHost, ThreadHost
from studio.engine.journal import Journal, Requests
from studio.engine.node_api import Charge
from studio.engine.outbox import Finished
from studio.engine.plan import Plan
from studio.engine.progress import Progress
from studio.engine.records import Record
from studio.engine.replay import replayed
from studio.engine.settings import Settings
from studio.engine.tally import NoJournal
from studio.engine.values import State, thaw
from studio.runtime.inputs import Options, as_values, first_input
from studio.runtime.run import Pause, Run
from studio.secrets import redact


@dataclass(frozen=True)
class Observers:
    """Who follows a call as it goes."""

    listeners: Sequence[Callable[[Event], object]] = ()
    on_step: Callable[[str, State], object] | None = None
    streaming: bool = False
    cancel_on_stop: bool = False


@dataclass
class Session:
    plan: Plan
    progress: Progress
    journal: Journal
    thread_id: str
    salt: str
    control: Mapping[str, Any]
    requests: Requests
    pending: Callable[[], list[Pause]] = list
    opening: Sequence[Record] = ()  # stored before this call, and still to be announced
    _execution: Execution | None = None

    @classmethod
    def unstored(
        cls,
        plan: Plan,
        given: object,
        thread_id: str,
        options: Options,
        on_charge: Callable[[Charge, str, int], None],
    ) -> Session:
        record = first_input(plan.graph, as_values(given, "The input"))
        journal, control = NoJournal(on_charge), options.control()
        return cls(
            plan, replayed([record]), journal, thread_id, uuid4().hex, control, Requests(), opening=[record]
        )

    def blocking(
        self, observers: Observers, leave: Future[None] | None = None
    ) -> Generator[Finished, None, None]:
        """Once `leave` is done, the running nodes finish and the thread is left `ready`."""
        host = ThreadHost()
        execution = self._execute(host, observers)
        if leave is not None:
            host.may_block = False  # the process is shared, so it cannot be killed to stop a node
            leave.add_done_callback(lambda _: host.post(execution.wind_down))
        return drivers.blocking(execution, host)

    def awaiting(self, observers: Observers) -> drivers.Awaiting:
        host = LoopHost()
        return drivers.Awaiting(self._execute(host, observers), host)

    def abandon(self) -> None:
        """Let the thread go without driving it."""
        self._execute(ThreadHost(), Observers()).abandon(drivers.INTERRUPTED)

    def _execute(self, host: Host, observers: Observers) -> Execution:
        control = self.control
        budget = control.get("budget", self.plan.graph.budget)
        settings = Settings(
            self.thread_id,
            self.salt,
            max_iterations=control.get("max_iterations"),
            budget=None if budget is None else Decimal(str(budget)),
            interrupt_before=frozenset(control.get("interrupt_before", ())),
            interrupt_after=frozenset(control.get("interrupt_after", ())),
            requests=self.requests,
            ask_again=control.get("ask_again", False),
            step=control.get("step", False),
            redact=redact,
            opening=self.opening,
            **vars(observers),
        )
        self._execution = Execution(self.plan, self.progress, self.journal, settings, host)
        return self._execution

    @property
    def cause(self) -> BaseException | None:
        return self._execution.outcome.cause if self._execution and self._execution.outcome else None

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
        )
