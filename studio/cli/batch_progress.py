"""A batch as it goes: a bar with the running cost on a terminal, a line now and then in a pipe."""

from __future__ import annotations

import time
from contextlib import suppress

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from studio.cli.terminal import Terminal, printable, styled
from studio.errors import StoreError
from studio.service.batch.batch import Batch, Result
from studio.text.wording import price

_SECONDS_BETWEEN_LINES = 10


def tell_row(terminal: Terminal, result: Result) -> None:
    row, why = result.row, result.detail or result.reason
    place = f"line {row.line}" if row.line else row.key if row.key != str(row.number) else ""
    where = f"Row {row.number}" + (f" ({place})" if place else "")
    mark = terminal.mark("failed" if result.status in ("invalid", "changed") else result.status)
    terminal.note(styled(mark, " ", (where, "bold"), f" {result.status}", f": {why}" if why else ""))


class BatchProgress:
    def __init__(self, terminal: Terminal, batch: Batch, total: int, due: int) -> None:
        self._terminal, self._batch, self._spent = terminal, batch, batch.spent()
        self._total, self._done, self._failed = total, total - due, 0
        self._told = time.monotonic()
        self._bar = Progress(
            TextColumn("{task.description}", style="bold", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[figures]}", markup=False),  # read at each redraw, as rows spend
            TimeRemainingColumn(),
            console=terminal.err,
        )
        self._task = self._bar.add_task(
            printable(batch.name), total=total, completed=self._done, figures=self
        )

    def __str__(self) -> str:
        with suppress(StoreError):  # the rows meet it too, and end the batch
            self._spent = self._batch.spent()
        budget = "" if self._batch.budget is None else f" of ${self._batch.budget}"
        example = " (counting example prices)" if self._spent and self._batch.has_stand_ins else ""
        return (
            price(self._spent, precise=True)
            + budget
            + example
            + (f", {self._failed:,} failed" if self._failed else "")
        )

    def __rich__(self) -> Progress:
        return self._bar

    def hear(self, result: Result) -> None:
        self._done += 1
        self._failed += result.status == "failed"
        self._bar.advance(self._task)
        if result.status != "completed" and not self._terminal.is_quiet:
            tell_row(self._terminal, result)
        is_time = time.monotonic() - self._told > _SECONDS_BETWEEN_LINES
        if is_time and not self._terminal.is_live and not self._terminal.is_quiet:
            self._terminal.note(f"{self._done:,} of {self._total:,} rows, {self}")
            self._told = time.monotonic()
