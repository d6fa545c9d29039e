"""A file's text, page by page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.documents.formats import is_pdf
from studio.documents.isolation import isolated
from studio.text.decoding import decode_data

if TYPE_CHECKING:
    from studio.graph.file_values import FileValue


def pages_of(data: bytes, file: FileValue) -> list[str]:
    return isolated(_read, data, file["name"], name=file["name"])


def _read(data: bytes, name: str) -> list[str]:
    from studio.documents import pdf

    return pdf.texts(data, name) if is_pdf(data) else [decode_data(data, name).text]
