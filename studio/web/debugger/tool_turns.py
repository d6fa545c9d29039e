"""What the chat learns from the journal: which calls a person was asked about, and the turn so far."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from studio.graph.kinds import LlmNode
from studio.runtime.trace.tool_calls import (
    Asked,
    Message,
    added_calls,
    asked_calls,
    exchange_so_far,
    waiting_verdicts,
)
from studio.runtime.trace.visits import Visit
from studio.service.traces import LiveTrace
from studio.store.database import Database
from studio.web.debugger.messages import ANSWERED, NO_RESULT, RUNS, VERDICTS, WAITS, Line, lines_of

_MOST_VISITS = 5


class ToolTurns:
    def __init__(self, database: Database, run: LiveTrace) -> None:
        self._database, self.run = database, run
        self._asked: defaultdict[int, list[Asked]] = defaultdict(list)  # by visit
        self._calls: defaultdict[str, list[tuple[Message, int]]] = defaultdict(list)  # by id, with the visit
        self._verdicts: dict[str, str] = {}  # by pause
        self._seq = self._steps = 0

    async def catch_up(self) -> None:
        run = self.run
        seq, steps = run.trace.seq, run.trace.steps[self._steps :]
        visits = [*(entry.visit for entry in steps), *run.trace.open.values()]
        if seq > self._seq and any(visit and visit.asked for visit in visits):
            for number, each in await asyncio.to_thread(
                asked_calls, self._database, run.thread_id, self._seq
            ):
                if number <= seq:
                    self._asked[each.visit].append(each)
            self._seq = seq
        for entry in steps:
            if entry.visit and entry.step is not None and entry.visit.key in self._asked:
                for call in added_calls(await run.change(entry.step)):
                    self._calls[str(call.get("id"))].append((call, entry.visit.key))
            self._steps += 1
        if any(pause.kind == "tool" for pause in run.pending):
            self._verdicts = await asyncio.to_thread(waiting_verdicts, self._database, run.thread_id)

    def asked_about(self, call: Message) -> Sequence[Asked]:
        """The questions of the visit that made a call of the conversation."""
        made = self._calls.get(str(call.get("id")), ())
        return next((self._asked[visit] for each, visit in reversed(made) if each == call), ())

    def unwritten(self) -> dict[str, Line]:
        """What agents have said and called in visits that have not ended. Those that ask come first."""
        visits = sorted(self.run.trace.open.values(), key=lambda visit: not visit.asked)
        exchanges = ((visit, lines) for visit in visits if (lines := self._lines_of(visit)))
        return {
            f"{visit.key} {index}": line
            for visit, lines in islice(exchanges, _MOST_VISITS)
            for index, line in lines.items()
        }

    def _lines_of(self, visit: Visit) -> dict[int, Line]:
        run, asked = self.run, self._asked.get(visit.key, [])
        if (begun := run.trace.progress.unfinished.get(visit.key)) is None or not begun.calls:
            return {}
        node = run.bundles[run.trace.version].graph_at(visit.lane.path).nodes.get(visit.node)
        pending = {pause.id for pause in run.pending}
        waiting = [each for each in asked if each.pause in pending]

        def standing_of(call: Message) -> str:
            if any(each.is_about(call) for each in waiting):
                return WAITS
            if run.running and not waiting:
                return RUNS
            verdicts = {self._verdicts.get(each.pause, "") for each in asked if each.is_about(call)}
            if not (waiting and verdicts):
                return NO_RESULT
            # It is answered while its round is not. Equal calls cannot be told apart.
            return VERDICTS.get(verdicts.pop(), ANSWERED) if len(verdicts) == 1 else ANSWERED

        return lines_of(exchange_so_far(begun.calls, isinstance(node, LlmNode)), lambda _: asked, standing_of)
