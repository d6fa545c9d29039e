"""A notice that an edit comes too late for some node, with the fork in which it would not."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from nicegui import ui

from studio.engine.records import Path
from studio.errors import InputError, StudioError
from studio.graph.fields import Json
from studio.runtime.edit_effects import Effects, Reading
from studio.runtime.editing import Edit
from studio.runtime.inputs import Options
from studio.service.runs import Runs
from studio.web.addresses import run_address
from studio.web.kit import Button, Text, icon, row
from studio.web.values import ValueField, as_text

_MOST_READINGS = 3
_MISSES = {
    "map": "The map “{node}” has begun, and keeps the items that it began with.",
    "finished map": "The map “{node}” has already gone through its items.",
    "loop": "The loop “{node}” has begun, and keeps the number of passes that it began with.",
    "subgraph": "The subgraph “{node}” has begun, and keeps its own copy of its inputs.",
    "calls": "“{node}” has begun, and keeps the replies and results that it has had.",
}


class Lateness(NamedTuple):
    text: str
    label: str = ""  # of the button that forks after `step`
    step: int | None = None


def lateness_of(missed: Sequence[Reading], *, can_fork: bool = True) -> Lateness:
    """`missed` are the readings that an edit comes too late for, the earliest first."""
    sentences = dict.fromkeys(_MISSES[each.kind].format(node=as_text(each.node, 60)) for each in missed)
    text, first = " ".join(list(sentences)[:_MOST_READINGS]), missed[0]
    name = f"“{as_text(first.node, 30)}”"
    if not can_fork:
        return Lateness(text)
    if first.step is None:
        return Lateness(
            f"{text} To run {name} on other values, edit its subgraph's inputs in the outer graph."
        )
    advice = f"A fork runs {name} afresh on your values, and leaves this run as it is."
    return Lateness(f"{text} {advice}", f"Fork before {name}", first.step)


class LateNotice(ui.element):
    def __init__(self, fork: Callable[[int], Any]) -> None:
        super().__init__()
        self._shown: Lateness | None = None
        with self.classes("s-news s-late").props("role=status data-tone=warning"), row():
            icon("history")
            self._message = Text("", "s-grow s-wrap")
            self._fork = Button("", lambda: self._press(fork), "call_split").classes("s-small")
        self.visible = False

    def show(self, lateness: Lateness | None) -> None:
        if lateness != self._shown:
            self._shown, self.visible = lateness, lateness is not None
            self._message.text, self._fork.text, step = lateness or Lateness("")
            self._fork.visible = step is not None

    def _press(self, fork: Callable[[int], Any]) -> Any:
        return fork(self._shown.step) if self._shown and self._shown.step is not None else None


class LateAnswer:
    """The notice for the edits in an answer, which no map or loop around the pause reads again."""

    def __init__(
        self,
        runs: Runs,
        thread_id: str,
        readings: Sequence[Reading],
        pins: Callable[[], Awaitable[list[Json] | None]],
        *,
        can_fork: bool,
    ) -> None:
        self._pins, self._can_fork = pins, can_fork
        self._runs, self._thread_id, self._effects = runs, thread_id, Effects(readings)
        self._taken: list[tuple[Path, ValueField]] = []
        self._is_forking = False

    def draw(self, on_fork: Callable[[], object]) -> None:
        self._notice = LateNotice(partial(self._fork, on_fork))

    def follow(self, fields: Sequence[ValueField]) -> None:
        changed = {field.name: field for field in fields if field.changed}
        missed = self._effects.too_late_for({each.part: changed for each in self._effects.readings})
        lateness = lateness_of(missed, can_fork=self._can_fork) if missed else None
        taken = {each.channel or "": each.part for each in missed if len(each.part) <= len(missed[0].part)}
        self._taken = [(part, changed[name]) for name, part in taken.items()]
        if lateness is not None and lateness.step is not None and len(taken) < len(changed):
            note = as_text(f" It takes only your edit of {', '.join(taken)}.", 200)
            lateness = lateness._replace(text=lateness.text + note)
        self._notice.show(lateness)

    async def _fork(self, on_fork: Callable[[], object], step: int) -> None:
        if self._is_forking:
            return
        for _, field in self._taken:
            if field.is_uploading:
                raise InputError("A file is still being uploaded. Fork once it is here.")
        edits = [Edit({field.name: field.read()}, part) for part, field in self._taken]
        self._is_forking = True  # for good, unless it fails: the page is about to be left
        try:
            name = await self._runs.fork(
                self._thread_id, step, more=edits, options=Options(pins=await self._pins())
            )
        except StudioError:
            self._is_forking = False
            raise
        on_fork()
        ui.navigate.to(run_address(name))
