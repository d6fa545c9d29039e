"""The middle of the header: the run's status, the buttons that drive it, and their keys."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from nicegui import ui

from studio.runtime.costs import STAND_IN_NOTE
from studio.web.addresses import chat_address, evals_address, new_batch_address
from studio.web.debugger.commands import Commands
from studio.web.debugger.live_text import LiveText
from studio.web.debugger.prices import in_words
from studio.web.debugger.view import View
from studio.web.editor.page import Editor
from studio.web.figures import duration, status_tone
from studio.web.kit import Button, IconButton, Menu, row, tag
from studio.web.kit.buttons import perform

KEYS = {
    "Run, or go on": "Mod+Enter",
    "Run with input": "Mod+Shift+Enter",
    "Pause, or go on": "F8",
    "Step": "F10",
    "Stop": "Shift+F8",
}


class _Keys(ui.element, component="keys.js"):
    def __init__(self, actions: dict[str, Callable[[], Any]]) -> None:
        super().__init__()
        self._actions, self.props["keys"] = actions, list(actions)
        self.on("press", lambda event: perform(actions[event.args]))
        self.is_typing = False  # whether the last thing that the user did was to write in a field
        self.on("typing", lambda event: setattr(self, "is_typing", event.args))

    def add(self, keys: str, action: Callable[[], Any]) -> None:
        self._actions[keys] = action
        self.props["keys"] = list(self._actions)


class Controls:
    def __init__(self, editor: Editor, view: View, commands: Commands, close: Callable[[], object]) -> None:
        self._view, self._commands = view, commands
        self._drawn: tuple[object, ...] = ()
        caller, has_file = editor.studio.caller, commands.has_file
        with editor.frame.middle.classes("s-controls"):
            with row("s-standing"), tag("span", "s-chip", role="timer") as self._status:
                self._parts = [LiveText(tag="span") for _ in ("status", "time", "cost")]
            self._main = Button("Run", self._press_main, "play_arrow", look="primary")
            self._step = Button("Step", commands.step, "redo")
            self._stop = Button("Stop", commands.stop, "stop")
            self._new = Button("Run", commands.run, "restart_alt")
            with (
                IconButton("More actions", "more_vert").props("aria-haspopup=menu"),
                Menu("More actions") as menu,
            ):
                ask = partial(commands.run, ask=True)
                menu.item("Start a new run", commands.run, "restart_alt").visible = commands.can_start
                menu.item("Run with input…", ask, "input").visible = commands.can_start
                many = partial(ui.navigate.to, new_batch_address(editor.path))
                menu.item("Run on many rows or files…", many, "table_rows").visible = (
                    commands.can_start and caller.may("change")
                )
                evals = partial(ui.navigate.to, evals_address(editor.path))
                menu.item("Evals of this graph", evals, "fact_check").visible = (
                    has_file and caller.may_everywhere("view")
                )
                chat = partial(ui.navigate.to, chat_address(editor.path))
                menu.item("Open as a chat page", chat, "chat_bubble_outline").visible = commands.can_start
                self._edit = menu.item("Edit state…", commands.edit_state, "edit")
                self._add = menu.item("Add to eval", commands.add_to_eval, "playlist_add_check")
                menu.item(
                    "All runs of this graph",
                    lambda: ui.navigate.to("/runs?" + urlencode({"graph": editor.path})),
                    "history",
                )
                self._close = menu.item("Close this run", close, "close")
            self.menu = menu
            actions = (commands.go, ask, self._press_main, commands.step, commands.stop)
            self.keys = _Keys(dict(zip(KEYS.values(), actions, strict=True)))
            self.keys.on("escape", lambda: None if view.step is None else view.go_to(None), args=[])
        self._step.props["title"] = "Run one node (F10)"
        self._stop.props["title"] = "Stop the run (Shift+F8)"
        self._new.props["title"] = "Start a new run"
        if commands.may("change"):
            editor.canvas.shortcuts(KEYS)
        self.draw()

    async def _press_main(self) -> None:
        await (self._commands.pause() if self._is_pausable() else self._commands.go())

    def _is_pausable(self) -> bool:
        run = self._view.run
        is_going = self._commands.is_going and self._commands.may("change")
        return is_going and run is not None and not run.summary.stepping

    def _may_press_main(self) -> bool:
        commands = self._commands
        if commands.may("change"):
            return True
        if commands.is_over:
            return commands.can_start
        if commands.status == "paused" and not commands.held:
            return commands.may("answer")
        return commands.may("continue") and not commands.is_going

    def draw(self) -> None:
        commands, run = self._commands, self._view.run
        status, loading = commands.status, self._view.live_trace is not None and run is None
        self._status.visible = status is not None
        self._add.visible = commands.can_add_to_eval
        self._edit.text = "Edit state and fork…" if self._view.entry else "Edit state…"
        is_editable = status is not None and (self._view.entry is not None or not commands.is_going)
        self._edit.visible = is_editable and commands.may("change")
        self._step.visible = commands.may("change")
        self._stop.visible = commands.may("continue") or (status is None and commands.can_start)
        self._main.visible = self._may_press_main()
        if run is not None and status is not None:
            seconds = run.trace.seconds(run.running)
            spent = in_words(run.trace.spent)
            parts = (status.capitalize(), duration(seconds) if seconds else "", spent)
            for part, text in zip(self._parts, parts, strict=True):
                part.show(text)
        if commands.is_over:
            label = "Run"
        elif self._is_pausable():
            label = "Pause"
        else:
            label = "Continue" if commands.is_going or status == "paused" else "Resume"
        examples = run is not None and run.trace.spent.scripted > 0
        if (drawn := (status, label, loading, examples)) == self._drawn:
            return
        self._drawn, can_go = drawn, not loading and (commands.can_start or not commands.is_over)
        tone = status_tone("ready" if status in (None, "queued") else status or "")
        self._status.props.update(
            {"data-tone": tone, "data-run": status, "title": STAND_IN_NOTE if examples else None}
        )
        self._main.text = label
        keys = "F8" if label == "Pause" else "Ctrl+Enter or ⌘+Enter"
        self._main.props.update(
            {"data-icon": "pause" if label == "Pause" else "play_arrow", "title": f"{label} ({keys})"}
        )
        self._main.set_enabled(can_go)
        self._step.set_enabled(can_go)
        self._stop.set_enabled(status in ("running", "queued", "paused", "ready", "crashed"))
        self._new.visible = label == "Resume" and commands.can_start
        self._close.visible = self._view.live_trace is not None and commands.has_file
