"""A batch as it goes: its bar, and the rows that do not complete."""

from __future__ import annotations

from contextlib import suppress

from studio.cli.bar import Bar
from studio.cli.terminal import Terminal, styled
from studio.errors import StoreError
from studio.service.batch.batch import Batch, Result
from studio.text.wording import price


def tell_row(terminal: Terminal, result: Result) -> None:
    row, why = result.row, result.detail or result.reason
    place = f"line {row.line}" if row.line else row.key if row.key != str(row.number) else ""
    where = f"Row {row.number}" + (f" ({place})" if place else "")
    mark = terminal.mark("failed" if result.status in ("invalid", "changed") else result.status)
    terminal.note(styled(mark, " ", (where, "bold"), f" {result.status}", f": {why}" if why else ""))


class BatchProgress(Bar):
    def __init__(self, terminal: Terminal, batch: Batch, total: int, due: int) -> None:
        super().__init__(terminal)
        self._batch, self._spent, self._done, self._failed = batch, batch.spent(), total - due, 0
        self._begin(batch.name, self._done, total)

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

    def hear(self, result: Result) -> None:
        self._done += 1
        self._failed += result.status == "failed"
        if result.status != "completed" and not self._terminal.is_quiet:
            tell_row(self._terminal, result)
        self._reach(self._done, "rows")
