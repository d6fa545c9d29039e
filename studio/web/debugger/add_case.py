"""Add to eval: makes a case of the run in view, and lets the person say what its output should have been."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial

from studio.errors import InputError, StudioError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.service.evals.adding import Adding, Outcome
from studio.service.evals.run_case import ENDED
from studio.service.studio import Studio
from studio.service.traces import LiveTrace
from studio.web.addresses import eval_address
from studio.web.kit import Button, Dialog, LinkButton, Text, stack, tag
from studio.web.values import ValueField, as_text

LABEL = "Add to eval"
_MOST_FIELDS = 12


def can_add(studio: Studio, run: LiveTrace | None, path: str) -> bool:
    """`path` is that of the graph that is open."""
    return bool(run and not studio.unattended and run.summary.status in ENDED and run.summary.graph == path)


async def add_case(studio: Studio, thread_id: str) -> None:
    await studio.flush()
    adding = await asyncio.to_thread(
        Adding, studio.project, studio.database, thread_id, studio.python_graphs.agreed
    )
    files = await asyncio.to_thread(adding.choices)
    outcome = None if len(files) > 1 else await asyncio.to_thread(adding.add)
    dialog = _CaseDialog(adding)
    if outcome is None:
        dialog.offer(files)
    else:
        dialog.show(outcome)
    dialog.open()


class _Expected:
    """A small object has a field for each of its keys, so that nobody has to edit JSON."""

    def __init__(self, outcome: Outcome, save: Callable[[], object], on_change: Callable[[], object]) -> None:
        value = outcome.expected
        self._is_split = isinstance(value, dict) and 0 < len(value) <= _MOST_FIELDS
        field = partial(ValueField, on_enter=save, on_change=on_change)
        whole = Channel.model_validate({"type": outcome.type})
        self._fields = (
            [field(key, part) for key, part in value.items()]
            if self._is_split
            else [field("expected", value, whole)]
        )

    @property
    def changed(self) -> bool:
        return any(field.changed for field in self._fields)

    def read(self) -> Json:
        parts = {field.name: field.read() for field in self._fields}
        return parts if self._is_split else parts["expected"]

    def say(self, message: str) -> None:
        self._fields[-1].say(message)


class _CaseDialog(Dialog):
    def __init__(self, adding: Adding) -> None:
        super().__init__(LABEL, width=520)
        self._adding, self._is_busy = adding, False

    def offer(self, files: list[str]) -> None:
        with self.body:
            Text("This graph has several eval files. Choose one.")
            for file in files:
                Button(as_text(file, 200), partial(self._choose, file), "fact_check")
        with self.actions:
            Button("Cancel", self.close)

    async def _choose(self, file: str) -> None:
        if not self._is_busy:
            self._is_busy = True
            try:
                self.show(await asyncio.to_thread(self._adding.add, file))
            finally:
                self._is_busy = False

    def show(self, outcome: Outcome, *, is_saved: bool = False) -> None:
        is_in, file = outcome.name is not None, as_text(outcome.file.rpartition("/")[2], 200)
        self.set_title(LABEL if not is_in else f"Added to {file}" if outcome.is_new else f"Already in {file}")
        with self.body.clear():
            if is_in:
                Text(f"The case is “{as_text(outcome.name, 200)}”.", "s-wrap")
            else:
                Text(as_text(" ".join([*outcome.notes, "Say what the output should be."])), "s-wrap")
            if is_in:
                Text("If the run was wrong, change this to what it should have given.", "s-muted s-wrap")
            field = _Expected(outcome, lambda: self._save(outcome, field), lambda: show_actions())
            if outcome.rules:
                with stack("s-field"):
                    Text("Checked by", "s-label")
                    for rule in outcome.rules.values():
                        Text(as_text(rule, 300), "s-code")
            if is_in and (is_saved or outcome.failing):
                Text(_verdict(outcome, is_saved), "s-wrap s-strong", role="status")
            if is_in and outcome.notes:
                with tag("div", role="note"):
                    for note in outcome.notes:
                        Text(as_text(note), "s-muted s-small s-wrap")
        with self.actions.clear():
            Button("Close" if is_in else "Cancel", self.close)
            label = "Save expected" if is_in else "Add"
            save = Button(label, partial(self._save, outcome, field), look="primary")
            link = LinkButton("Open eval", eval_address(outcome.file), look="primary")

        def show_actions() -> None:
            """The link would leave what has been typed unsaved."""
            save.set_visibility(field.changed or not is_in)
            link.set_visibility(not save.visible)

        show_actions()

    async def _save(self, outcome: Outcome, field: _Expected) -> None:
        if self._is_busy:
            return
        try:
            expected = field.read()
        except InputError:
            return  # Its field says why.
        self._is_busy = True
        try:
            self.show(await asyncio.to_thread(self._adding.correct, outcome, expected), is_saved=True)
        except StudioError as error:
            field.say(str(error))
        finally:
            self._is_busy = False


def _verdict(outcome: Outcome, is_saved: bool) -> str:
    failed = ", ".join(f"“{name}”" for name in outcome.failing)
    return ("Saved. " if is_saved else "") + (as_text(f"This run fails {failed}.") if failed else "")
