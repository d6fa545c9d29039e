"""What a pause puts before a person: its message, and the values that they can edit or only read."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice

from studio.graph.fields import Json
from studio.service.approvals import Case
from studio.web.approvals import wording
from studio.web.approvals.change_notice import Changes, changes_between
from studio.web.kit import Field, Text, stack
from studio.web.value_fields import ValueFields
from studio.web.values import ValueField, as_text, show_value

_MOST_FIELDS = 100


def _read_only(case: Case) -> Mapping[str, Json]:
    pause = case.asking.pause
    return pause.data["arguments"] if pause.kind == "tool" else case.shown


def changes_of(old: Case, new: Case) -> Changes:
    """Blocks for as long as comparing large values takes."""
    messages = ({"The message": case.asking.pause.message} for case in (old, new))
    values = ({**case.editable, **_read_only(case)} for case in (old, new))
    return changes_between(*messages) | changes_between(*values)


class Contents:
    def __init__(self, case: Case) -> None:
        self._above = stack("s-value-fields")
        self._editable = ValueFields(case.channels, note="editable")
        self._below = stack("s-value-fields")
        self.show(case)

    @property
    def fields(self) -> list[ValueField]:
        return self._editable.fields

    def show(self, case: Case) -> None:
        pause, shown = case.asking.pause, _read_only(case)
        with self._above.clear():
            if rest := pause.message.strip().removeprefix(wording.title_of(pause)).strip():
                show_value(rest)
        self._editable.show(dict(islice(case.editable.items(), _MOST_FIELDS)))
        with self._below.clear():
            if pause.kind == "tool":
                about = f"Arguments of {pause.data['tool']}" if shown else "The call has no arguments."
                Text(about, "s-section")
            for name, value in shown.items():
                with Field(as_text(name)).props("role=group") as line:
                    line.props["aria-label"] = as_text(name)
                    show_value(value)
            if len(case.editable) > _MOST_FIELDS:
                Text(f"and {len(case.editable) - _MOST_FIELDS:,} more channels", "s-muted")
