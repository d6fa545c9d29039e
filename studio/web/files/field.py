"""A form's field for one file or many."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in
from studio.web.files.picker import FilePicker
from studio.web.kit import Field


class FileField(Field):
    """Files are chosen, dropped or pasted, and stored at once. Await `arrived` before reading `value`.

    `on_change` is given the new value when the user has removed a file, or when all uploads have ended.
    """

    def __init__(
        self,
        label: str,
        value: Json = None,
        *,
        multiple: bool = False,
        on_change: Callable[[Any], Any] | None = None,
        hint: str = "",
    ) -> None:
        super().__init__(label, hint)
        self.is_multiple, self._on_change = multiple, on_change
        with self:
            self._picker = FilePicker(label, multiple=multiple, on_change=self._changed)
        self.value = value
        for event in ("state", "remove"):
            self._picker.on(event, lambda: self.set_error(None))

    @property
    def value(self) -> Json:
        """A file or `None`; with `multiple`, a list of files."""
        files = self._picker.files
        return files if self.is_multiple else next(iter(files), None)

    @value.setter
    def value(self, value: Json) -> None:
        self._picker.files = list(files_in(value))[: None if self.is_multiple else 1]

    @property
    def is_uploading(self) -> bool:
        return self._picker.is_uploading

    async def arrived(self) -> None:
        """Wait for the uploads. If one fails or is cancelled, raise `InputError` and show its message."""
        try:
            await self._picker.arrived()
        except InputError as error:
            self.set_error(str(error))
            raise

    async def add(self, files: list[FileValue]) -> None:
        """Take stored files as the user's choice."""
        self.set_error(None)
        if (handling := self._picker.add(files)) is not None:
            await handling

    def set_error(self, text: str | None) -> None:
        self.say(text)

    def focus(self) -> None:
        self._picker.run_method("focus")

    def _changed(self) -> Any:
        return self._on_change(self.value) if self._on_change else None
