"""The run as a whole: where it came from, how it stands, and what it gave."""

from __future__ import annotations

from itertools import filterfalse
from pathlib import Path

from studio.engine.values import State
from studio.errors import StateError
from studio.runtime.run import Pause, is_wait
from studio.service.traces import LiveTrace
from studio.web.addresses import run_address
from studio.web.debugger.commands import Commands
from studio.web.debugger.notes import block, draw_failure, section
from studio.web.debugger.waits import draw_waits
from studio.web.figures import clock, place, started_by, status_chip
from studio.web.kit import Button, LinkButton, Text, row, stack, tag
from studio.web.runs.compare import comparison_address
from studio.web.values import as_text

_MOST_PAUSES = 10


def draw_overview(run: LiveTrace, commands: Commands, folder: Path, step: int | None, state: State) -> None:
    """`state` is that after `step`, or with no step the latest."""
    summary = run.summary
    with tag("dl", "s-facts"):
        Text("Status", tag="dt")
        with tag("dd"):
            status_chip(summary.status)
        facts = {
            "Reason": summary.reason if summary.status not in ("failed", "paused") else None,
            "Thread": summary.thread_id,
            "Started": f"{clock(summary.created)} {started_by(summary)}".strip(),
        }
        for name, value in facts.items():
            if value:
                Text(name, tag="dt")
                Text(as_text(value, 500), "s-wrap", tag="dd")
        if summary.parent is not None:
            Text("Fork of", tag="dt")
            with tag("dd", "s-wrap"):
                address = run_address(summary.parent, summary.parent_step)
                Text(f"{summary.parent}, after step {summary.parent_step}", tag="a", href=address)
    if summary.parent is not None:
        with row():
            address = comparison_address(summary.parent, summary.thread_id)
            LinkButton("Compare with its parent", address, "compare_arrows")
    if commands.status == "queued":
        Text("It starts as soon as a worker is free.", "s-muted")
    if summary.status == "failed" and summary.error:
        draw_failure(summary.error, folder)
        is_of_state = summary.error.get("type") == StateError.__name__
        if is_of_state and step is None and not run.pending and commands.may("change"):
            with row():
                Button("Edit state", commands.edit_state, "edit")
    draw_waits(run, commands.waits, commands)
    if asked := list(filterfalse(is_wait, run.pending)):
        _draw_pauses(asked, commands, step is None)
    if summary.status == "completed" and (output := run.bundles[run.trace.version].graphs[0].output):
        block("Output" if step is None else f"Output after step {step:,}", state.get(output))
    if commands.can_add_to_eval and step is None:
        with row():
            Button("Add to eval", commands.add_to_eval, "playlist_add_check")
    Text("Select a node or a step to see what it did.", "s-muted s-small")


def _draw_pauses(asked: list[Pause], commands: Commands, is_now: bool) -> None:
    with section("Paused at"), stack("s-pauses"):
        for pause in asked[:_MOST_PAUSES]:
            why = pause.data["why"] if pause.kind == "step" else pause.kind
            with row():
                Text(as_text(place(pause.path, pause.node), 200), "s-grow s-clip")
                Text(why, "s-muted s-small")
        if len(asked) > _MOST_PAUSES:
            Text(f"and {len(asked) - _MOST_PAUSES:,} more", "s-muted")
    with row():
        if len(commands.held) < len(asked) and commands.may("answer"):
            Button("Answer", commands.answer, "how_to_reg", look="primary")
        if is_now and not commands.is_going and commands.may("change"):
            Button("Edit state", commands.edit_state, "edit")
