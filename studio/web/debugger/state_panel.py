"""The State and Output tabs: the values now, or as one step left them."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable

from nicegui import ui

from studio.engine.values import State
from studio.runtime.editing import parts_of
from studio.runtime.trace.visits import Entry
from studio.web.debugger.commands import Commands
from studio.web.debugger.parts import name_of
from studio.web.debugger.tree import ValueTree
from studio.web.debugger.view import View
from studio.web.figures import place
from studio.web.kit import Button, IconButton, Text, row
from studio.web.values import as_text


def _download_button(stem: str, value: Callable[[], object]) -> None:
    IconButton(f"Download the {stem}", "download", lambda: _download(value(), stem)).classes("s-small")


async def _download(value: object, stem: str) -> None:
    if isinstance(value, str):
        ui.download.content(value.encode(errors="replace"), f"{stem}.txt", "text/plain")
    else:
        text = await asyncio.to_thread(json.dumps, value, ensure_ascii=False, indent=2)
        ui.download.content(text.encode(errors="backslashreplace"), f"{stem}.json", "application/json")


class StatePanel:
    def __init__(self, view: View, commands: Commands) -> None:
        self._view, self._commands, self._state = view, commands, State()
        with row("s-panel-head"):
            self._about = Text("", "s-muted s-small s-grow s-clip")
            self._edit = Button("Edit state", commands.edit_state, "edit").classes("s-small")
            self._fork = Button("Edit state and fork", self._edit_and_fork, "call_split").classes("s-small")
            self._edit.visible = self._fork.visible = commands.may("change")
            _download_button("state", lambda: self._state)
        self._contents = ValueTree()
        self._entry: Entry | None = None  # the step whose state is shown

    async def _edit_and_fork(self) -> None:
        if self._entry is not None:
            await self._commands.fork_with_edits(self._entry)

    async def draw(self) -> None:
        view = self._view
        if (run := view.run) is None:
            return
        entry, marked, is_going = view.entry, [], self._commands.is_going
        path = () if entry or is_going else self._commands.in_view
        part = parts_of(run.trace.progress).get(path) if path else None
        step = entry.step if entry else view.lane.last_step if view.lane and not part else None
        if part is not None:
            self._state, about = run.trace.progress.state_in(part), f"Now, in {name_of(path)}"
        elif step is None:
            self._state, about = run.state, "Now, with all finished steps merged"
        else:
            _, writes, self._state = await run.change(step)
            marked, shown = [channel for channel, *_ in writes], run.trace.steps[step]
            branch = f", as {place(shown.lane.path, shown.visit.node)} left it" if shown.visit else ""
            about = f"After step {step:,}{branch}"
        self._about.text = as_text(about, 300)
        self._entry = None if step is None else run.trace.steps[step]
        self._edit.visible = step is None and not is_going and self._commands.may("change")
        self._fork.visible = step is not None and self._commands.may("change")
        self._contents.show(self._state, marked)


class OutputPanel:
    def __init__(self, view: View) -> None:
        self._view = view
        self._value: object = None
        with row("s-panel-head"):
            self._about = Text("", "s-muted s-small s-grow s-clip")
            _download_button("output", lambda: self._value)
        self._contents = ValueTree()

    async def draw(self) -> None:
        if (run := self._view.run) is None:
            return
        entry, state = self._view.entry, await self._view.state(run)
        name = run.bundles[(entry or run.trace).version].graphs[0].output
        about = (
            "The graph names no output channel, so this is the whole state"
            if name is None
            else f'Channel "{name}"'
        )
        now = "" if run.summary.status == "completed" else ", so far"
        self._about.text = as_text(about + (f", after step {entry.step:,}" if entry else now), 300)
        self._value = state if name is None else state.get(name)
        self._contents.show(self._value)
