"""Pictures of a PDF's or an image's pages, for people and for models. Each call blocks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.documents.errors import NoSuchPage
from studio.documents.formats import drawable
from studio.documents.isolation import isolated
from studio.text.wording import counted

if TYPE_CHECKING:
    from studio.graph.file_values import FileValue

_WIDEST, _TALLEST = 4000, 12_000
_LARGEST_PNG = 1_000_000


def page_count(data: bytes, file: FileValue) -> int:
    return isolated(_count, data, file["name"], name=file["name"])


def page_image(data: bytes, file: FileValue, page: int, width: int) -> bytes:
    """A page, counted from 1, as a JPEG or a PNG. An image is never enlarged."""
    return isolated(_image, data, file["name"], page, min(max(width, 1), _WIDEST), name=file["name"])


def picture_for_model(data: bytes, file: FileValue, page: int = 1) -> tuple[bytes, str, int, int]:
    """An image or a page as every provider accepts it, with its media type, width and height."""
    return isolated(_for_model, data, file["name"], page, name=file["name"])


def _count(data: bytes, name: str) -> int:
    if drawable(data, name) == "image":
        from studio.documents import pictures

        return pictures.count(data, name)
    from studio.documents import pdf

    with pdf.opened(data, name) as document:
        return len(document)


def _check_page(data: bytes, name: str, page: int) -> None:
    count = _count(data, name)
    if not 1 <= page <= count:
        raise NoSuchPage(f"{name} has no page {page}. It has {counted(count, 'page')}.")


def _image(data: bytes, name: str, page: int, width: int) -> bytes:
    from studio.documents import pictures

    _check_page(data, name, page)
    if drawable(data, name) == "pdf":
        return _pdf_page(data, name, page, (width, _TALLEST), _LARGEST_PNG)[0]
    with pictures.opened(data, name, page) as picture:
        small = pictures.fitted(picture, width, _TALLEST)
        return pictures.encoded(small, is_photo=pictures.is_photo(picture), most=_LARGEST_PNG)[0]


def _for_model(data: bytes, name: str, page: int) -> tuple[bytes, str, int, int]:
    from studio.documents import pictures

    _check_page(data, name, page)
    if drawable(data, name) == "pdf":
        return _pdf_page(data, name, page, (pictures.MODEL_SIDE, pictures.MODEL_SIDE), pictures.MODEL_BYTES)
    return pictures.for_model(data, name, page)


def _pdf_page(
    data: bytes, name: str, page: int, box: tuple[int, int], most: int
) -> tuple[bytes, str, int, int]:
    from studio.documents import pdf, pictures

    with pdf.opened(data, name) as document:
        picture = pdf.drawn(document[page - 1], *box)
        return *pictures.encoded(picture, is_photo=False, most=most), *picture.size
