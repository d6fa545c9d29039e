"""The wording of a pause's title, choices, deadline and outcome."""

from __future__ import annotations

from time import time

from studio.graph.kinds import ApprovalNode
from studio.runtime.answers import PauseEntry
from studio.runtime.run import Pause
from studio.web.figures import span
from studio.web.values import as_text

LOOKS = {
    "approval": (ApprovalNode.icon, ApprovalNode.hue),
    "interrupt": ("pause_circle", "#d97706"),
    "tool": ("build", "#7c3aed"),
    "question": ("help", "#2563eb"),
}
"""The icon and the hue of each kind of pause."""

_TITLE = 120


def title_of(pause: Pause) -> str:
    """The message, or the start of a long one."""
    return as_text(pause.message.strip().partition("\n")[0], _TITLE) or f'"{pause.node}" asks'


def label_of(choice: str, choices: list[str]) -> str:
    """A choice's label: capitalised, unless that would make it the same as another choice."""
    label = choice[:1].upper() + choice[1:]
    return as_text(choice if label in choices else label, _TITLE)


def time_left(deadline: float) -> str:
    return f"Expires in {span(seconds)}" if (seconds := deadline - time()) > 0 else "Expired"


def fate(entry: PauseEntry | None) -> str:
    """Why a pause that was on screen can no longer be answered."""
    if entry is None:
        return "This request is gone: its run was deleted."
    if entry.answer is None:
        why = "has expired" if entry.state == "expired" else "was withdrawn: its run has ended"
        return f"This request {why}."
    choice, by = entry.answer["choice"], entry.answer["by"]
    how = (f" with “{as_text(choice, _TITLE)}”" if choice else "") + (f" by {by}" if by else "")
    return as_text(f"This request was answered elsewhere{how}.")
