"""What the list and a batch's page both show: statuses, progress, cost and values in a line."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal

from nicegui import ui

from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.service.batch.overview import Overview, State
from studio.web.figures import status_chip, status_tone
from studio.web.kit import Text, chip, icon, tag
from studio.web.kit.parts import Tone
from studio.web.values import as_text

# In the order of the progress bar.
STATUSES = (
    *("completed", "rejected", "paused", "failed", "crashed", "invalid", "changed"),
    *("deleted", "stopped", "running", "ready", "unstarted"),
)

_OWN: dict[str, tuple[Tone, str]] = {
    "unstarted": ("plain", "more_horiz"),
    "rejected": ("plain", "thumb_down"),
    "invalid": ("danger", "block"),
    "changed": ("warning", "sync_problem"),
    "deleted": ("plain", "delete"),
}
_STATES: dict[State, tuple[str, Tone, str]] = {
    "running": ("Running", "accent", "autorenew"),
    "interrupted": ("Interrupted", "danger", "bolt"),
    "budget": ("Budget spent", "warning", "payments"),
    "stopped": ("Stopped", "plain", "stop"),
    "paused": ("Waiting", "warning", "pause"),
    "finished": ("Incomplete", "danger", "priority_high"),
    "completed": ("Completed", "ok", "check"),
}
_UNFINISHED = ("running", "ready", "unstarted", "stopped", "crashed")
_MOST_FIELDS = 6
_WORD = 16  # characters of a value that is kept on one line, such as a date
_GLIMPSE = 160  # characters


def tone_of(status: str) -> Tone:
    return _OWN[status][0] if status in _OWN else status_tone(status)


def row_chip(status: str) -> Text:
    return _chip(status.capitalize(), *_OWN[status]) if status in _OWN else status_chip(status)


def state_chip(state: State) -> Text:
    return _chip(*_STATES[state])


def _chip(label: str, tone: Tone, shape: str) -> Text:
    with chip("", tone).classes("s-status") as element:
        icon(shape)
        Text(label, tag="span")
    return element


def exact(dollars: Decimal) -> str:
    """A budget as it was given."""
    return f"${dollars:,.2f}" if dollars == round(dollars, 2) else f"${dollars:f}"


def completion(batch: Overview) -> str:
    completed, rejected = batch.counts["completed"], batch.counts["rejected"]
    return f"{completed:,} of {batch.total:,} completed" + f", {rejected:,} rejected" * bool(rejected)


class ProgressBar(ui.element):
    """A part for each status, as wide as its share of the rows."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Mapping[str, int] = {}
        self.classes("s-batch-bar").props("role=progressbar aria-label=Progress aria-valuemin=0")

    def show(self, batch: Overview) -> None:
        if (counts := batch.counts) == self._counts:
            return
        self._counts = counts
        done = batch.total - sum(counts[status] for status in _UNFINISHED)
        self.props.update({"aria-valuemax": batch.total, "aria-valuenow": done})
        with self.clear():
            for status in filter(counts.get, STATUSES):
                tag("div", data_tone=tone_of(status), data_status=status).style(
                    f"flex-grow: {counts[status]}"
                )


def in_a_line(value: Json, most: int = _GLIMPSE) -> str:
    """A value as a person would say it, with no JSON."""
    if is_file(value):
        return as_text(value["name"], most)
    if isinstance(value, dict):
        said = (f"{name}: {in_a_line(item, most)}" for name, item in list(value.items())[:_MOST_FIELDS])
        return as_text(", ".join(said) + ("…" if len(value) > _MOST_FIELDS else ""), most)
    if isinstance(value, list):
        if any(isinstance(item, dict | list) and not is_file(item) for item in value):
            return f"{len(value):,} item{'s' * (len(value) != 1)}"
        return as_text(", ".join(in_a_line(item, most) for item in value[:most]), most)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else " ".join(as_text(value, most).split())


def glimpse(value: Json) -> None:
    """The start of a value, in two lines at most. An object's fields are named."""
    with tag("div", "s-batch-glimpse", title=in_a_line(value, 4 * _GLIMPSE)):
        if not isinstance(value, dict) or is_file(value):
            Text(in_a_line(value), tag="span")
            return
        said = [(name, text) for name, item in value.items() if (text := in_a_line(item))]
        for name, text in said[:_MOST_FIELDS]:
            look = "s-batch-field" if " " in text or len(text) > _WORD else "s-batch-field s-batch-word"
            Text(text, look, tag="span", data_name=as_text(name, 40))
        if len(said) > _MOST_FIELDS:
            Text(f"and {len(said) - _MOST_FIELDS:,} more", "s-muted", tag="span")
