"""The field for a channel that holds a file, or a list of files."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.file_values import files_in, is_file
from studio.service.readable import in_words
from studio.web.files.field import FileField
from studio.web.kit import TextBox
from studio.web.values import ValueField, as_text


def takes_files(channel: Channel, value: Json) -> bool:
    if channel.type == "file" or channel.holds_files:
        return True
    if isinstance(value, list):
        return bool(value) and all(map(is_file, value))
    return is_file(value)


def _files_of(draft: str) -> list[Json]:
    try:
        return list(files_in(json.loads(draft)))
    except ValueError:  # typed before the channel took files
        return []


class FilesField(ValueField):
    """Its draft is its files as JSON. A hidden box holds that too, so that it is kept as typed text is."""

    def _draw(self, label: str, on_enter: Callable[[], Any] | None) -> None:
        multiple = self._channel.holds_files or isinstance(self._value, list)
        self.chooser = FileField(label, self._value, multiple=multiple, on_change=self._chosen)
        self.chooser.head.visible = False
        self._kept = TextBox("", self.draft, lines=1).classes("hidden")

    @property
    def draft(self) -> Any:
        return json.dumps(self.chooser.value)

    @draft.setter
    def draft(self, draft: Any) -> None:
        self.chooser.value = _files_of(draft)
        self._kept.value = self.draft

    @property
    def files(self) -> Json:
        return self.chooser.value

    @property
    def is_uploading(self) -> bool:
        return self.chooser.is_uploading

    async def arrived(self) -> None:
        await self.chooser.arrived()

    def describe(self, draft: str) -> str:
        return f"You had chosen: {as_text(in_words(_files_of(draft)), 60)}"

    def take_restored(self, *, is_outdated: bool) -> None:
        self.draft = self._kept.value
        super().take_restored(is_outdated=is_outdated)

    def focus(self) -> None:
        self.chooser.focus()

    def _is_empty(self) -> bool:
        return not self.chooser.value

    def _chosen(self, _: Json) -> None:
        self._kept.run_method("send", self.draft)
        self._edited()

    def _parsed(self, draft: Any) -> Json:
        return self.chooser.value
