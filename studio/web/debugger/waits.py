"""What a run waits for when that is a time or a signal, and the ways to end such a wait early."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from studio.graph.fields import Json
from studio.graph.kinds import WaitNode
from studio.runtime.run import Pause
from studio.runtime.signalling import value_channel
from studio.service.traces import LiveTrace
from studio.web.debugger.commands import Commands
from studio.web.debugger.notes import section
from studio.web.debugger.state_form import StateForm
from studio.web.figures import place
from studio.web.kit import Button, Text, row, stack
from studio.web.records.fields import field_for
from studio.web.values import ValueField, as_text

_MOST_WAITS = 10


def draw_waits(run: LiveTrace, waits: Sequence[Pause], commands: Commands) -> None:
    if not waits:
        return
    with section("Waiting"):
        for pause in waits[:_MOST_WAITS]:
            with stack("s-pauses s-wait"):
                Text(as_text(place(pause.path, pause.node), 200), "s-clip")
                Text(as_text(pause.message, 300), "s-muted s-wrap")
                with row("s-wait-actions"):
                    for label, action in ways_out(run, pause, commands):
                        Button(label, action).classes("s-small")
        if len(waits) > _MOST_WAITS:
            Text(f"and {len(waits) - _MOST_WAITS:,} more", "s-muted")


def ways_out(run: LiveTrace, pause: Pause, commands: Commands) -> list[tuple[str, Callable[[], object]]]:
    """The label and the action of each button that the page's caller may press."""
    ways: list[tuple[str, Callable[[], object]]] = []
    if pause.kind == "signal" and commands.may("continue"):
        send = partial(commands.signal, run, pause)
        ways.append(("Send the signal…", lambda: SignalForm(run, pause, send).open()))
    if commands.may("change"):
        skip = partial(commands.skip_wait, run, pause)
        ways.append(("Try again now" if "retry" in pause.data else "Skip the wait", skip))
        if pause.kind == "signal" and pause.deadline:
            ways.append(("Time out now", partial(skip, times_out=True)))
    return ways


class SignalForm(StateForm[Json]):
    """Asks for the value of the signal that a pause waits for."""

    def __init__(self, run: LiveTrace, pause: Pause, send: Callable[[Json], Awaitable[object]]) -> None:
        super().__init__(f'Send the signal "{pause.data["signal"]}"', "Send", send, ("signal", pause.id))
        graph = run.bundles[run.trace.version].graph_at(pause.path)
        self._fields: list[ValueField] = []
        with self.body:
            if isinstance(node := graph.nodes.get(pause.node), WaitNode) and node.into is not None:
                field = field_for(node.into, None, value_channel(graph, node), on_enter=self.send)
                self._fields.append(field)
                self.kept.keep(field)
                self.on("show", field.focus, args=[])
            else:
                Text("This wait takes no value. The run goes on at once.", "s-muted")

    def fields(self) -> list[ValueField]:
        return self._fields

    def values(self) -> Json:
        return self._fields[0].read() if self._fields else None
