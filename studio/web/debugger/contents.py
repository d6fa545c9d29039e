"""What a message says and carries, whether its content is text or a list of parts."""

from __future__ import annotations

from typing import NamedTuple

from studio.engine.parts import SILENT, TEXT, kind_of, parts_in, text_of
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in
from studio.web.files.chip import file_chips
from studio.web.kit import Text, icon, row
from studio.web.values import as_text, files_shown

_MOST_OTHERS = 12


class Contents(NamedTuple):
    text: str
    files: list[FileValue]
    others: list[Json]  # parts that are neither


def contents_of(content: Json) -> Contents:
    if (parts := parts_in(content)) is None:
        return Contents(as_text(content), files_shown(content), [])
    rest = [part for part in parts if kind_of(part) not in (*TEXT, *SILENT)]
    others = [part for part in rest if not any(files_in(part))]
    return Contents(as_text(text_of(content)), list(files_in(rest)), others)


def draw_attached(contents: Contents) -> None:
    if contents.files:
        file_chips(contents.files, thumbnails=True)
    for part in contents.others[:_MOST_OTHERS]:
        _draw_other(part)
    if (more := len(contents.others) - _MOST_OTHERS) > 0:
        Text(f"and {more:,} more", "s-muted s-small")


def _draw_other(part: Json) -> None:
    """An image on the web is only a link: loading it would tell its host that the chat is being read."""
    with row("s-message-part s-small"):
        if (address := _address_in(part)) is None:
            icon("attachment")
            Text(f"A part that is not shown: {as_text(kind_of(part) or part, 40)}", "s-muted s-clip")
        else:
            icon("link")
            link = {"href": address, "title": address, "target": "_blank", "rel": "noopener noreferrer"}
            Text(address, "s-clip", tag="a", **link)


def _address_in(part: Json) -> str | None:
    """Providers put it under one of several keys, some within another."""
    while isinstance(part, dict):
        part = next((part[key] for key in ("image_url", "file_url", "source", "url") if key in part), None)
    is_link = isinstance(part, str) and part.lower().startswith(("http://", "https://"))
    return as_text(part) if is_link else None
