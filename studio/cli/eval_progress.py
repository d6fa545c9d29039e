"""An experiment as it goes: a bar with the running cost on a terminal, a line now and then in a pipe."""

from __future__ import annotations

from time import monotonic

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from studio.cli.terminal import Terminal
from studio.service.evals.results import Experiment
from studio.text.wording import counted, price

_SECONDS_BETWEEN_LINES = 10


class EvalProgress:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._told = terminal, monotonic()
        columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
        self._bar = Progress(*columns, console=terminal.err)

    def __rich__(self) -> Progress:
        return self._bar

    def hear(self, now: Experiment) -> None:
        terminal = self._terminal
        spent = price(now.spent, precise=True) + ("" if now.budget is None else f" of ${now.budget}")
        if not self._bar.tasks:
            self._bar.add_task(spent, total=now.total, completed=now.scored)
            if not terminal.is_quiet:
                terminal.note(_heading(now), "dim")
        self._bar.update(self._bar.task_ids[0], description=spent, completed=now.scored)
        if monotonic() - self._told > _SECONDS_BETWEEN_LINES and not (terminal.is_live or terminal.is_quiet):
            terminal.note(f"{now.scored:,} of {now.total:,} scored, {spent}")
            self._told = monotonic()


def _heading(it: Experiment) -> str:
    parts = (
        counted(it.total // it.repeats, "case"),
        f"{it.repeats} times each" if it.repeats > 1 else "",
        f"variant {it.variant}" if it.variant else "",
        "" if it.mode == "reuse" else it.mode,
    )
    return f"Experiment {it.number} of {it.file}: {', '.join(filter(None, parts))}"
