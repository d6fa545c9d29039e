"""Add to eval: makes a case of the run in view, and lets the person say what its output should have been."""

from __future__ import annotations

import asyncio
from functools import partial

from studio.errors import StudioError
from studio.graph.channels import Channel
from studio.service.evals.adding import Adding, Outcome
from studio.service.evals.run_case import ENDED
from studio.service.studio import Studio
from studio.service.traces import LiveTrace
from studio.web.addresses import eval_address
from studio.web.kit import Button, Dialog, LinkButton, Text, stack, tag
from studio.web.values import ValueField, as_text

LABEL = "Add to eval"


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
            hint = "If the run was wrong, put here what it should have given." if is_in else None
            channel = Channel.model_construct(type=outcome.type, description=hint)
            field = ValueField(
                "expected", outcome.expected, channel, on_enter=lambda: self._save(outcome, field)
            )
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
            save = partial(self._save, outcome, field)
            Button("Save expected" if is_in else "Add", save, look="plain" if is_in else "primary")
            if is_in:
                LinkButton("Open eval", eval_address(outcome.file), look="primary")

    async def _save(self, outcome: Outcome, field: ValueField) -> None:
        if self._is_busy:
            return
        self._is_busy = True
        try:
            self.show(await asyncio.to_thread(self._adding.correct, outcome, field.read()), is_saved=True)
        except StudioError as error:
            field.say(str(error))
        finally:
            self._is_busy = False


def _verdict(outcome: Outcome, is_saved: bool) -> str:
    failed = ", ".join(f"“{name}”" for name in outcome.failing)
    return ("Saved. " if is_saved else "") + (as_text(f"This run fails {failed}.") if failed else "")
