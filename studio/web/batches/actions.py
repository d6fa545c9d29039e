"""What a person can do to a batch from its page, with the question that each action asks first."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from studio.errors import StudioError
from studio.service.batch.batches import Limits
from studio.service.batch.overview import Overview
from studio.service.batch.results import marked_rows
from studio.service.studio import Studio
from studio.web.batches.limits import LimitFields
from studio.web.batches.parts import STATUSES
from studio.web.figures import counted
from studio.web.kit import Banner, Button, Choice, Dialog, Field, Switch, Text
from studio.web.kit.buttons import Look

_FORMATS = {".xlsx": "Excel workbook (.xlsx)", ".csv": "CSV (.csv)", ".jsonl": "JSON Lines (.jsonl)"}
_DECIDED = ("completed", "rejected")
_AFRESH = (
    "Its earlier run is kept, under another name. Model calls are paid for again, and reviews are asked anew."
)


class Question(Dialog):
    """It stays open, and says why, if its action fails. A second press does nothing."""

    def __init__(self, title: str, *paragraphs: str) -> None:
        super().__init__(title)
        self._lock = asyncio.Lock()
        with self.body:
            for paragraph in filter(None, paragraphs):
                Text(paragraph, "s-wrap")

    def ask(self, yes: str, act: Callable[[], Awaitable[bool]], look: Look = "primary") -> None:
        """`act` gives whether it is done."""

        async def submit() -> None:
            async with self._lock:
                if not self.value:
                    return
                button.set_enabled(False)
                try:
                    if await act():
                        self.close()
                except StudioError as error:
                    failure.show(str(error), "danger")
                finally:
                    button.set_enabled(True)

        with self.body:
            failure = Banner().classes("s-batch-notice")
        with self.actions:
            Button("Cancel", self.close)
            button = Button(yes, submit, look=look)
        self.open()


class Actions:
    def __init__(self, studio: Studio, name: str, reload: Callable[[], Awaitable[None]]) -> None:
        self._batches, self._name, self._reload = studio.batches, name, reload
        self._last: Question | None = None

    def _question(self, title: str, *paragraphs: str) -> Question:
        if self._last is not None and self._last.value:  # this is the second click of two
            self._last.close()
        self._last = Question(title, *paragraphs)
        return self._last

    def _ask_to_run(
        self,
        question: Question,
        batch: Overview,
        yes: str,
        run: Callable[[Limits | None], Awaitable[None]],
        *,
        with_limits: bool = False,
    ) -> None:
        """The limits are asked for too, if the budget is spent."""

        async def act() -> bool:
            limits = fields.read() if fields else None
            if fields and limits is None:
                return False
            await run(limits)
            await self._reload()
            return True

        with question.body:
            limits = Limits(batch.plan.budget, batch.plan.concurrency)
            fields = LimitFields(limits, batch.spent) if with_limits or batch.is_over_budget else None
        question.ask(yes, act)

    async def stop(self) -> None:
        await self._batches.stop(self._name)
        await self._reload()

    async def go_on(self, batch: Overview, *, with_limits: bool = False) -> None:
        if not (with_limits or batch.is_over_budget):
            await self._batches.go_on(self._name)
            await self._reload()
            return
        spent = "The batch has spent its budget. Raise it to go on." if batch.is_over_budget else ""
        question = self._question(f"Continue with {counted(batch.left - batch.on_disk, 'row')}", spent)
        self._ask_to_run(
            question,
            batch,
            "Continue",
            lambda limits: self._batches.go_on(self._name, limits),
            with_limits=True,
        )

    def retry(self, batch: Overview, *, has_graph: bool) -> None:
        graph = f"{batch.plan.graph} as it is now" if has_graph else "the batch's own copy of its graph"
        question = self._question(
            f"Retry {counted(batch.counts['failed'], 'failed row')}?",
            f"Each goes on from its last finished node, with {graph}. Finished nodes do not run again.",
        )
        with question.body, Field("", _AFRESH).classes("s-batch-switch") as field:
            afresh = Switch("Start each from the beginning")
        field.visible = batch.plan.columns is not None  # an older release stored no input

        def run(limits: Limits | None) -> Awaitable[None]:
            if afresh.value:
                return self._batches.restart(self._name, "failed", limits)
            return self._batches.retry(self._name, limits)

        self._ask_to_run(question, batch, "Retry", run)

    def restart(self, batch: Overview, status: str, count: int) -> None:
        question = self._question(
            f"Run {counted(count, 'row')} again?",
            "Each starts from the beginning, with the graph as it is now.",
            "Model calls are paid for again." if status == "deleted" else _AFRESH,
        )
        self._ask_to_run(question, batch, "Run again", partial(self._batches.restart, self._name, status))

    def download(self, batch: Overview, outdated: int) -> None:
        async def act() -> bool:
            suffix = kind.value
            working.visible = True
            try:
                content = await asyncio.to_thread(
                    self._batches.download, self._name, suffix, spread=spread.value
                )
            finally:
                working.visible = False
            if question.value:
                ui.download.content(content, re.sub(r"[^\w .()-]+", "_", self._name) + f" results{suffix}")
            return True

        def choose(suffix: str) -> None:
            """A workbook always has the columns."""
            spread.value, spread.visible = suffix != ".jsonl" or bool(marked), suffix != ".xlsx"
            unmarked.visible = False

        counts, question = batch.counts, self._question("Download the results")
        marked = marked_rows(counts["rejected"], outdated)
        with question.body:
            if unfinished := batch.total - sum(counts[each] for each in _DECIDED):
                parts = (
                    f"{counts[each]:,} {each}" for each in STATUSES if counts[each] and each not in _DECIDED
                )
                Banner().classes("s-batch-notice").show(
                    f"{unfinished:,} of {counted(batch.total, 'row')} {'has' if unfinished == 1 else 'have'} "
                    f"no output: {', '.join(parts)}. The file has every row, with its status."
                )
            if marked:
                Banner().classes("s-batch-notice").show(f"{marked}. A column of the file says which.")
            with Field("Format"):
                kind = Choice("Format", _FORMATS, ".xlsx", choose)
            spread = Switch(
                "A column for each field of the output",
                True,
                lambda on: unmarked.set_visibility(bool(marked) and not on),
            )
            unmarked = Text(
                "Without this, such rows are not marked in the file.", "s-muted s-wrap", role="status"
            )
            spread.visible = unmarked.visible = False
            working = Text("Preparing the file…", "s-muted", role="status")
            working.visible = False
        question.ask("Download", act)

    def delete(self, batch: Overview) -> None:
        async def act() -> bool:
            await self._batches.delete(self._name, batch.plan.created)
            ui.navigate.to("/batches")
            return True

        self._question(
            f"Delete the batch “{self._name}”?",
            f"Its {counted(batch.total, 'row')} and their runs are removed for good, with the results, "
            "the answers and the files that nothing else uses. Forks and recorded costs stay.",
        ).ask("Delete", act, "danger")
