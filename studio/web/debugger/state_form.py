"""A dialog of state values."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

from studio.errors import InputError, StudioError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.web.kit import Banner, Button, Dialog
from studio.web.kit.buttons import perform
from studio.web.values import ValueField, as_text

Use = Callable[[Mapping[str, Json]], Awaitable[object]]

_ON_MOD_ENTER = (
    "(event) => (event.ctrlKey || event.metaKey) && event.key === 'Enter' && !event.repeat && emit()"
)
_OPEN_STATE = Channel(type="object", description='Channels and their values: {"name": "value"}')


class StateForm(Dialog):
    """A dialog that passes the changed values to `use`. If that raises, it stays open and says why."""

    def __init__(self, title: str, yes: str, use: Use) -> None:
        super().__init__(as_text(title, 120), width=520)
        self._use, self._is_busy = use, False
        self.fields: list[ValueField] = []
        self.extra: ValueField | None = None
        with self.actions.classes("s-ask-actions"):
            self.problem = Banner()
            Button("Cancel", self.close)
            Button(yes, self.send, look="primary")
        self.body.on("keydown", lambda: perform(self.send), js_handler=_ON_MOD_ENTER)

    def add(self, name: str, value: Json, channel: Channel | None) -> ValueField:
        self.fields.append(field := ValueField(name, value, channel, on_enter=self.send))
        return field

    def add_extra(self, label: str) -> None:
        """Add a JSON field for channels that have no field of their own, as in open state."""
        self.extra = ValueField(label, None, _OPEN_STATE, on_enter=self.send)

    def all_fields(self) -> list[ValueField]:
        return [*self.fields, self.extra] if self.extra else self.fields

    def values(self) -> dict[str, Json]:
        """The changed values. The first invalid field takes the focus, and raises `InputError`."""
        values: dict[str, Json] = {}
        for field in self.all_fields():
            try:
                if field is self.extra:
                    values.update(field.read() or {})
                elif field.changed:
                    values[field.name] = field.read()
            except InputError:
                field.focus()
                raise
        return values

    async def send(self) -> None:
        if self._is_busy or not self.value:
            return
        self.problem.hide()
        try:
            values = self.values()
        except InputError:
            return  # its field says why
        self._is_busy = True
        try:
            await self._use(values)
        except StudioError as error:
            self.problem.show(as_text(str(error)), "danger")
        else:
            self.close()
        finally:
            self._is_busy = False
