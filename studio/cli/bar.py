"""Many runs as they go: a bar with the running cost on a terminal, a line now and then in a pipe."""

from __future__ import annotations

from time import monotonic

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from studio.cli.terminal import Terminal, printable

_SECONDS_BETWEEN_LINES = 10


class Bar:
    """Its figures are a subclass's `str`, which is read at each redraw, as the runs spend."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._told = terminal, monotonic()
        self._bar = Progress(
            TextColumn("{task.description}", style="bold", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[figures]}", markup=False),
            TimeRemainingColumn(),
            console=terminal.err,
        )

    def __rich__(self) -> Progress:
        return self._bar

    def _begin(self, title: str, done: int, total: int) -> None:
        self._total = total
        self._task = self._bar.add_task(printable(title), total=total, completed=done, figures=self)

    def _reach(self, done: int, what: str) -> None:
        self._bar.update(self._task, completed=done)
        terminal = self._terminal
        if monotonic() - self._told > _SECONDS_BETWEEN_LINES and not (terminal.is_live or terminal.is_quiet):
            terminal.note(f"{done:,} of {self._total:,} {what}, {self}")
            self._told = monotonic()
