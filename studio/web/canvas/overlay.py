"""What a run shows on a node: a status, and one line of text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from studio.diagram import overlay

EdgeState = Literal["taken", "active"]

_STREAMED_LETTERS = 30
_CARD_LETTERS = 33
_LONGEST_LINE = 300


@dataclass(frozen=True)
class NodeRun(overlay.NodeRun):
    """A node's part in a run: the totals that a diagram shows, and the live details."""

    status: str = "idle"
    waits_for: Sequence[str] = ()
    text: str | None = None
    """A model's reply so far."""
    progress: tuple[int, int] | None = None
    """A map's items done, and their total."""
    error: str | None = None
    note: str | None = None
    """A short remark, such as `attempt 2 of 3`."""
    heat: float | None = None
    """From 0 to 1: how strongly the card is tinted."""

    def row(self) -> dict[str, Any]:
        done, total = self.progress or (0, 0)
        return {
            "status": self.status,
            "line": " ".join(self._line()[:_LONGEST_LINE].split()),
            "progress": done / total if total and self.status != "done" else None,
            "heat": self.heat,
        }

    def _line(self) -> str:
        if self.error and self.status in ("failed", "retrying"):
            return f"{self.note}: {self.error}" if self.note else self.error
        if self.waits_for and self.status == "waiting":
            return f"waits for {', '.join(self.waits_for)}"
        if self.text and self.status == "running":
            tail = self.text[-_STREAMED_LETTERS:]
            return f"“{'' if tail == self.text else '…'}{tail.strip()}”"
        if self.note:
            return self.note
        if self.progress:
            return self._totals("{:,} of {:,} items".format(*self.progress))
        return "" if self.status == "idle" and not self.visits else self._totals()

    def _totals(self, count: str = "") -> str:
        """Where they do not fit, the time gives way: a price must not lose its word "example"."""
        for run in (self, replace(self, seconds=None)):
            visits, *rest = str(run).split(" · ")
            if len(line := " · ".join([count or visits, *rest])) <= _CARD_LETTERS:
                break
        return line
