"""Trying a trigger: the input that it makes of a time or a sample request, then an ordinary run on that."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from time import time
from urllib.parse import parse_qs

from nicegui import background_tasks

from studio.errors import InputError, StudioError
from studio.graph.edits.base import existing
from studio.graph.fields import Json
from studio.graph.schedules import Schedule
from studio.graph.triggers import Trigger
from studio.secrets import redact
from studio.service.triggers.deliveries import PROOF
from studio.service.triggers.inputs import Sample
from studio.web.debugger.commands import Commands
from studio.web.debugger.state_form import StateForm
from studio.web.editor.page import Editor
from studio.web.editor.triggers.wording import day_and_time
from studio.web.kit import Field, Text, TextBox, fold, stack, tag
from studio.web.values import ValueField, as_text, show_value

_NO_FIRING = "The run is an ordinary run of the editor. It does not count as a firing"


async def try_trigger(editor: Editor, commands: Commands, name: str) -> None:
    await editor.flush()
    trigger = existing(editor.graph.triggers, name, "trigger")
    marks = await asyncio.to_thread(editor.studio.bookmarks(editor.path).read)
    remembered: Mapping[str, str] = next((marks[mark] for mark in _marks(name, trigger) if mark in marks), {})
    trial = _Trial(editor, commands, name, remembered)
    await trial.work_out()
    trial.open()


def _marks(name: str, trigger: Trigger) -> list[str]:
    """A sample is remembered under both names, so that it outlasts a change of either."""
    return [f"sample {name}", f"sample /hooks/{trigger.webhook}"]


class _Trial(StateForm[None]):
    def __init__(self, editor: Editor, commands: Commands, name: str, remembered: Mapping[str, str]) -> None:
        super().__init__(f"Try {name}", "Run", self._run, ("trigger", name))
        self._editor, self._commands, self._name = editor, commands, name
        self._trigger = editor.graph.triggers[name]
        self._boxes: dict[str, TextBox] = {}
        self._sample: Sample | None = None
        self._lock = asyncio.Lock()
        with self.body.classes("s-trial"):
            if self._trigger.kind == "webhook":
                self._ask_for_request(remembered)
            self._made = stack("s-tight", role="status", aria_label="What the trigger makes")
            Text(_NO_FIRING + (", and uses up no key." if self._boxes else "."), "s-muted s-small s-wrap")

    def fields(self) -> list[ValueField]:
        return []

    def values(self) -> None:
        return None

    async def work_out(self) -> None:
        """Show what the trigger makes of the request as it is typed now."""
        async with self._lock:
            graph, typed = self._editor.graph, self._typed()
            self._sample = None
            try:
                self._trigger = trigger = existing(graph.triggers, self._name, "trigger")
                given = (
                    _request(typed)
                    if trigger.kind == "webhook"
                    else {"time": Schedule(trigger.cron or "", trigger.timezone).next(time())}
                )
                self._sample = await asyncio.to_thread(
                    self._editor.studio.triggers.sample, graph, self._name, **given
                )
            except StudioError as error:
                self._show_error(str(error), is_blank=bool(typed) and not any(typed.values()))
            else:
                self._show(self._sample, given.get("time"))
            if typed:
                marks = dict.fromkeys(_marks(self._name, self._trigger), _without_secrets(typed))
                await asyncio.to_thread(self._editor.studio.bookmarks(self._editor.path).keep, **marks)

    def _ask_for_request(self, remembered: Mapping[str, str]) -> None:
        def box(name: str, label: str, hint: str, placeholder: str, lines: int) -> None:
            with Field(label, hint):
                self._boxes[name] = TextBox(
                    label,
                    remembered.get(name, ""),
                    on_edit=self._edited,
                    placeholder=placeholder,
                    lines=lines,
                    mono=True,
                    autofocus=name == "body",
                )

        box("body", "Sample payload", "Paste what the sender posts. It is remembered.", '{"id": "evt_1"}', 6)
        with fold("Headers and query", is_open=bool(remembered.get("headers") or remembered.get("query"))):
            box("headers", "Headers", "One in each line. A try needs no proof.", "X-Event: created", 2)
            box("query", "Query", "", "source=shop&page=1", 0)

    def _typed(self) -> dict[str, str]:
        return {name: box.value for name, box in self._boxes.items()}

    def _edited(self, _: str) -> None:
        self.problem.hide()
        background_tasks.create_lazy(self.work_out(), name=f"trial {self.client.id} {self.id}")

    def _show_error(self, message: str, *, is_blank: bool) -> None:
        if self.is_deleted:
            return
        with self._made.clear():
            if is_blank:
                Text("Paste a payload to see the input that it makes.", "s-remarks s-wrap", data_tone="plain")
            else:
                Text(as_text(message), "s-remarks s-wrap", data_tone="danger")

    def _show(self, sample: Sample, due: float | None) -> None:
        if self.is_deleted:
            return
        with self._made.clear():
            if due is not None:
                zone = Schedule(self._trigger.cron or "", self._trigger.timezone).zone
                Text(f"As at its next firing: {day_and_time(due, zone)}, in {zone.key}.", "s-wrap")
            with Field("Input"):
                if not sample.input:
                    Text("None. The run starts with the channels' defaults.", "s-muted")
                else:
                    with tag("dl", "s-trial-result"):
                        for channel, value in sample.input.items():
                            Text(channel, tag="dt")
                            with tag("dd"):
                                show_value(value)
            if due is None:
                with Field("Key"):
                    if sample.key is None:
                        Text("None. Each delivery of this request would start a run.", "s-muted s-wrap")
                    else:
                        Text(as_text(sample.key, 400), "s-code", tag="code")

    async def _run(self, _: None) -> None:
        seen = self._trigger
        await self._editor.flush()
        if self._boxes or self._editor.graph.triggers.get(self._name) != seen:
            await self.work_out()
        if self._trigger != seen:
            raise InputError("The trigger was changed elsewhere. Look at its input again, then press Run.")
        if self._sample is None:
            raise InputError("There is no input to run on. See above.")
        if self._commands.is_busy:
            raise InputError("Another command is under way. Press Run again in a moment.")
        await self._commands.run(given=self._sample.input)


def _request(typed: Mapping[str, str]) -> dict[str, Json]:
    headers = {}
    for line in filter(str.strip, typed.get("headers", "").splitlines()):
        name, colon, text = line.partition(":")
        if not (colon and name.strip()):
            raise InputError("Write each header as its name, a colon and its value, as in X-Event: created.")
        headers[name.strip().lower()] = text.strip()
    body = typed.get("body", "")
    if body.lstrip().startswith(("{", "[")):  # so that a slip in it is pointed out
        headers.setdefault("content-type", "application/json")
    query = parse_qs(typed.get("query", "").strip().removeprefix("?"), keep_blank_values=True)
    return {
        "body": body.encode(errors="replace"),
        "headers": headers,
        "query": {name: values if len(values) > 1 else values[0] for name, values in query.items()},
    }


def _without_secrets(typed: Mapping[str, str]) -> dict[str, str]:
    """A request that is pasted whole may hold its proof."""
    lines = typed["headers"].splitlines()
    headers = "\n".join(line for line in lines if not PROOF.search(line.partition(":")[0].lower()))
    return {name: redact(text) for name, text in {**typed, "headers": headers}.items()}
