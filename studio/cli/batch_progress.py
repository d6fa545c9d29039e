"""A batch as it goes: a bar with the running cost on a terminal, a line now and then in a pipe."""

from __future__ import annotations

import time

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from studio.cli.terminal import Terminal, printable, styled
from studio.service.batch.batch import Result
from studio.service.batch.budget import BatchBudget
from studio.text.wording import price

_SECONDS_BETWEEN_LINES = 10


def tell_row(terminal: Terminal, result: Result) -> None:
    row, why = result.row, result.detail or result.reason
    where = f"Row {row.number}" + (f" (line {row.line})" if row.line else "")
    mark = terminal.mark("failed" if result.status in ("invalid", "changed") else result.status)
    terminal.note(styled(mark, " ", (where, "bold"), f" {result.status}", f": {why}" if why else ""))


class BatchProgress:
    def __init__(self, terminal: Terminal, name: str, total: int, due: int, purse: BatchBudget) -> None:
        self._terminal, self._purse = terminal, purse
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
        self._task = self._bar.add_task(printable(name), total=total, completed=self._done, figures=self)

    def __str__(self) -> str:
        budget = "" if self._purse.budget is None else f" of ${self._purse.budget}"
        return (
            price(self._purse.spent, precise=True)
            + budget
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
