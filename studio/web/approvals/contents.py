"""The body of a pause's dialog: its message, and the values to edit or only to read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import islice

from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.service.approvals import PauseView
from studio.web.approvals import wording
from studio.web.diff import Changes, changes_between
from studio.web.kept_values import KeptValues
from studio.web.kit import Field, Text, stack
from studio.web.records.fields import ValueFields
from studio.web.records.readable import show_readable
from studio.web.values import ValueField, as_text, show_value

_MOST_FIELDS, _MOST_GLIMPSED, _GLIMPSE = 100, 20, 200


def changes_of(old: PauseView, new: PauseView) -> Changes:
    """The diff between two views of a pause. Large values are slow, so call it in a thread."""
    messages = ({"The message": view.entry.pause.message} for view in (old, new))
    values = ({**view.editable, **view.shown} for view in (old, new))
    return changes_between(*messages) | changes_between(*values)


def glimpse_of(view: PauseView) -> Json:
    """Enough of a pause for the browser to keep, and to tell later how it has changed."""
    values = {"The message": view.entry.pause.message, **view.shown, **view.editable}
    texts = {name: as_text(value, _GLIMPSE) for name, value in islice(values.items(), _MOST_GLIMPSED)}
    return {"revision": view.entry.pause.revision, "texts": texts}


def changes_since(glimpse: Json, view: PauseView) -> Changes | None:
    """`None` if the pause is as it was. A change beyond the glimpse gives no lines."""
    now = glimpse_of(view)
    return None if glimpse["revision"] == now["revision"] else changes_between(glimpse["texts"], now["texts"])


def _show_values(values: Mapping[str, Json]) -> None:
    for name, value in values.items():
        with Field(as_text(name)).props("role=group") as line:
            line.props["aria-label"] = as_text(name)
            show_readable(value)


class PauseContents:
    def __init__(self, view: PauseView, kept: KeptValues, on_change: Callable[[], object]) -> None:
        self._above = stack("s-value-fields")
        self._editable = ValueFields(
            view.channels, schemas=view.parameters, note="editable", on_change=on_change, on_draw=kept.keep
        )
        self._below = stack("s-value-fields")
        self.show(view)

    @property
    def fields(self) -> list[ValueField]:
        return self._editable.fields

    def show(self, view: PauseView) -> None:
        pause = view.entry.pause
        arguments = pause.data.get("arguments", {})
        with self._above.clear():
            if rest := pause.message.strip().removeprefix(wording.title_of(pause)).strip():
                show_value(rest)
            if pause.kind == "tool":
                about = f"Arguments of {pause.data['tool']}"
                Text(
                    as_text(about) if arguments or view.editable else "The call has no arguments.",
                    "s-section",
                )
                _show_values({name: value for name, value in arguments.items() if name not in view.editable})
        self._editable.show(dict(islice(view.editable.items(), _MOST_FIELDS)))
        with self._below.clear():
            if pause.kind == "tool" and view.shown:
                Text("State", "s-section")
            # A file needs no line here, since it is open beside the form.
            _show_values({name: value for name, value in view.shown.items() if not is_file(value)})
            if len(view.editable) > _MOST_FIELDS:
                Text(f"and {len(view.editable) - _MOST_FIELDS:,} more channels", "s-muted")
