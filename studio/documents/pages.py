"""Pictures of a PDF's or an image's pages, for people and for models. Each call blocks."""

from __future__ import annotations

from io import BytesIO
from typing import TYPE_CHECKING

from studio.documents.formats import is_pdf
from studio.documents.isolation import isolated

if TYPE_CHECKING:
    from studio.graph.file_values import FileValue


def page_count(data: bytes, file: FileValue) -> int:
    return isolated(_count, data, file["name"], name=file["name"])


def page_image(data: bytes, file: FileValue, page: int, width: int) -> bytes:
    """A page, counted from 1, as a JPEG or a PNG. An image is never enlarged."""
    return isolated(_image, data, file["name"], page, width, name=file["name"])


def picture_for_model(data: bytes, file: FileValue) -> tuple[bytes, str, int, int]:
    """An image as every provider accepts it, with its media type, width and height."""
    return isolated(_for_model, data, file["name"], name=file["name"])


def _count(data: bytes, name: str) -> int:
    from studio.documents import pdf

    if not is_pdf(data):
        return 1
    with pdf.opened(data, name) as document:
        return len(document)


def _image(data: bytes, name: str, page: int, width: int) -> bytes:
    from PIL import Image

    from studio.documents import pdf

    if is_pdf(data):
        with pdf.opened(data, name) as document:
            picture = pdf.drawn(document[page - 1], width)
    else:
        picture = Image.open(BytesIO(data)).convert("RGB")
        picture.thumbnail((width, width * 10))
    picture.save(saved := BytesIO(), "PNG")
    return saved.getvalue()


def _for_model(data: bytes, name: str) -> tuple[bytes, str, int, int]:
    from PIL import Image

    picture = Image.open(BytesIO(data))
    return data, Image.MIME[picture.format or ""], *picture.size
