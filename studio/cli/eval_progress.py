"""An experiment as it goes: its heading and its bar."""

from __future__ import annotations

from studio.cli.bar import Bar
from studio.service.evals.results import Experiment
from studio.text.wording import counted, price


class EvalProgress(Bar):
    _spent = ""

    def __str__(self) -> str:
        return self._spent

    def hear(self, now: Experiment) -> None:
        self._spent = price(now.spent, precise=True) + ("" if now.budget is None else f" of ${now.budget}")
        if not self._bar.tasks:
            self._begin("", now.scored, now.total)
            if not self._terminal.is_quiet:
                self._terminal.note(_heading(now), "dim")
        self._reach(now.scored, "scored")


def _heading(it: Experiment) -> str:
    parts = (
        counted(it.total // it.repeats, "case"),
        f"{it.repeats} times each" if it.repeats > 1 else "",
        f"variant {it.variant}" if it.variant else "",
        "" if it.mode == "reuse" else it.mode,
    )
    return f"Experiment {it.number} of {it.file}: {', '.join(filter(None, parts))}"
