"""Add to eval: makes a case of the run in view, and lets the person say what its output should have been."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial

from studio.errors import InputError, StudioError
from studio.graph.model import Graph
from studio.service.evals.adding import Adding, Outcome
from studio.service.evals.files.model import Case
from studio.service.evals.files.reading import read_eval
from studio.service.evals.run_case import ENDED
from studio.service.studio import Studio
from studio.service.traces import LiveTrace
from studio.web.addresses import eval_address
from studio.web.kit import Button, Dialog, LinkButton, Text, tag
from studio.web.records.expected import expected_field, read_expected
from studio.web.values import ValueField, as_text

LABEL = "Add to eval"


def can_add(studio: Studio, run: LiveTrace | None, path: str) -> bool:
    """`path` is that of the graph that is open."""
    return bool(run and not studio.unattended and run.summary.status in ENDED and run.summary.graph == path)


async def add_case(studio: Studio, run: LiveTrace) -> None:
    await studio.flush()
    adding = await asyncio.to_thread(
        Adding, studio.project, studio.database, run.thread_id, studio.python_graphs.agreed
    )
    files = await asyncio.to_thread(adding.choices)
    outcome = None if len(files) > 1 else await asyncio.to_thread(adding.add)
    dialog = _CaseDialog(studio, adding, run.bundles[run.trace.version].graphs[0])
    if outcome is None:
        dialog.offer(files)
    else:
        await dialog.show(outcome)
    dialog.open()


class _CaseDialog(Dialog):
    def __init__(self, studio: Studio, adding: Adding, graph: Graph) -> None:
        super().__init__(LABEL, width=520)
        self.props.update({"no-backdrop-dismiss": True, "no-shake": True})  # a stray click loses nothing
        self._studio, self._adding, self._graph, self._is_busy = studio, adding, graph, False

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
                await self.show(await asyncio.to_thread(self._adding.add, file))
            finally:
                self._is_busy = False

    def _cases_in(self, file: str) -> Sequence[Case]:
        project, build = self._studio.project, self._studio.python_graphs.agreed
        try:
            return read_eval(project.resolve(file), fence=project.fence, build=build).cases
        except StudioError:  # It may not be made yet.
            return ()

    async def show(self, outcome: Outcome, *, is_saved: bool = False) -> None:
        cases = await asyncio.to_thread(self._cases_in, outcome.file) if outcome.expected is None else ()
        is_in, file = outcome.name is not None, as_text(outcome.file.rpartition("/")[2], 200)
        self.set_title(LABEL if not is_in else f"Added to {file}" if outcome.is_new else f"Already in {file}")
        with self.body.clear():
            if is_in:
                Text(f"The case is “{as_text(outcome.name, 200)}”.", "s-wrap")
            else:
                Text(as_text(" ".join([*outcome.notes, "Say what the output should be."])), "s-wrap")
            if is_in:
                Text("If the run was wrong, change this to what it should have given.", "s-muted s-wrap")
            field: ValueField = expected_field(
                "Expected",
                outcome.expected,
                outcome.type,
                self._graph,
                outcome.rules,
                cases,
                on_enter=lambda: self._save(outcome, field),
                on_change=lambda: show_actions(),
            )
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
            link = LinkButton("Open eval", eval_address(outcome.file, outcome.name), look="primary")

        def show_actions() -> None:
            """The link would leave what has been typed unsaved."""
            save.set_visibility(field.changed or not is_in)
            link.set_visibility(not save.visible)

        show_actions()

    async def _save(self, outcome: Outcome, field: ValueField) -> None:
        if self._is_busy:
            return
        try:
            expected = read_expected(field, is_needed=outcome.expected is None)
        except InputError:
            field.focus()
            return  # Its field says why.
        self._is_busy = True
        try:
            await self.show(await asyncio.to_thread(self._adding.correct, outcome, expected), is_saved=True)
        except StudioError as error:
            field.say(str(error))
        finally:
            self._is_busy = False


def _verdict(outcome: Outcome, is_saved: bool) -> str:
    failed = ", ".join(f"“{name}”" for name in outcome.failing)
    return ("Saved. " if is_saved else "") + (as_text(f"This run fails {failed}.") if failed else "")
