"""A dialog of state values."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from studio.errors import InputError, StudioError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.web.kept_values import KeptValues
from studio.web.kit import Banner, Button, Dialog
from studio.web.kit.buttons import perform
from studio.web.kit.kept_text import Key
from studio.web.records.fields import uploads_arrived
from studio.web.values import ValueField, as_text

T = TypeVar("T")

OPEN_STATE = Channel(type="object", description='Channels and their values: {"name": "value"}')
"""The type of a JSON field for channels that have no field of their own."""

_ON_MOD_ENTER = (
    "(event) => (event.ctrlKey || event.metaKey) && event.key === 'Enter' && !event.repeat && emit()"
)


def changed_values(fields: Sequence[ValueField], extra: ValueField | None) -> dict[str, Json]:
    """Each invalid field says why. The first takes the focus, and raises `InputError`."""
    values: dict[str, Json] = {}
    unfit: list[tuple[ValueField, InputError]] = []
    for field in [*fields, extra] if extra else fields:
        try:
            if field is extra:
                values.update(field.read() or {})
            elif field.changed:
                values[field.name] = field.read()
        except InputError as error:
            unfit.append((field, error))
    for field, cause in unfit:
        field.focus()
        raise cause
    return values


class StateForm(Dialog, Generic[T]):
    """A dialog that passes its `values()` to `use`. If that raises, it stays open and says why.

    What is typed in it is kept under `key` until it closes.
    """

    def __init__(self, title: str, yes: str, use: Callable[[T], Awaitable[object]], key: Key) -> None:
        super().__init__(as_text(title, 120), width=520)
        self.props.update({"no-backdrop-dismiss": True, "no-shake": True})  # a stray click loses nothing
        self._use, self._is_busy = use, False
        self.kept = KeptValues(key)
        self.on_value_change(lambda: None if self.value else self.kept.discard())
        with self.actions.classes("s-ask-actions"):
            self.problem = Banner()
            Button("Cancel", self.close)
            Button(yes, self.send, look="primary")
        self.body.on("keydown", lambda: perform(self.send), js_handler=_ON_MOD_ENTER)

    def fields(self) -> list[ValueField]:
        raise NotImplementedError

    def values(self) -> T:
        """What was entered. An invalid field says why, and raises `InputError`."""
        raise NotImplementedError

    async def send(self) -> None:
        await self.send_to(self._use)

    async def send_to(self, use: Callable[[T], Awaitable[object]]) -> None:
        if self._is_busy or not self.value:
            return
        self.problem.hide()
        self._is_busy = True
        try:
            if not await uploads_arrived(self.fields(), self.problem) or not self.value:
                return
            try:
                values = self.values()
            except InputError:
                return
            await use(values)
        except StudioError as error:
            self.problem.show(as_text(str(error)), "danger")
        else:
            self.close()
        finally:
            self._is_busy = False
