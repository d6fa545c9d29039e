"""A file's text, page by page. Each call blocks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.documents import limits
from studio.documents.errors import DamagedFile, UnsupportedFile, blank, no_text
from studio.documents.formats import NOUNS, drawable, format_of, mislabelled, named_format
from studio.documents.isolation import isolated
from studio.documents.reading import Reading
from studio.errors import InputError
from studio.text.decoding import decode_data

if TYPE_CHECKING:
    from studio.graph.file_values import FileValue


_AS_IS = (".txt", ".md")  # even if they start with a tag


def read(data: bytes, file: FileValue) -> Reading:
    return isolated(_read, data, file["name"], file["media_type"], name=file["name"])


def pages_of(data: bytes, file: FileValue) -> list[str]:
    return read(data, file).pages


def _read(data: bytes, name: str, media_type: str) -> Reading:
    found, named = format_of(data, name), named_format(name)
    if found == "pdf":
        from studio.documents import pdf_text

        reading = pdf_text.read(data, name)
    elif found == "office":
        from studio.documents import office

        reading = office.read(data, name)
    elif found in ("image", "heic"):
        from studio.documents import pictures

        drawable(data, name)  # `attach` is no advice for what it would refuse
        pictures.count(data, name)
        raise no_text(name, "an image")
    elif named in ("pdf", "image") or (named == "office" and not _is_export(name, found)):
        raise mislabelled(name, found)
    elif named == "html" or "html" in media_type or (found == "html" and not name.lower().endswith(_AS_IS)):
        reading = _web_page(data, name)
    else:
        reading = _plain(data, name)
    if not any(page.strip() for page in reading.pages):
        raise blank(name)
    limits.check_characters(sum(map(len, reading.pages)), name)
    if named not in (found, "other") and found != "other":
        reading.warnings.append(f"{name} is {NOUNS[found]}, despite its name, and was read as one.")
    return reading


def _is_export(name: str, found: str) -> bool:
    """Many programs export a web page under an old Office name."""
    return found == "html" and name.lower().endswith((".doc", ".xls"))


def _web_page(data: bytes, name: str) -> Reading:
    import chardet

    from studio.documents import web_page

    # It is this sure of a byte-order mark, or of the encoding that the page names.
    found = chardet.detect(data, max_bytes=len(data), prefer_superset=True)
    encoding = found["encoding"] if found["confidence"] >= 0.95 else None
    reading = _plain(data, name, encoding)
    return Reading([web_page.markdown(reading.text)], warnings=[] if encoding else reading.warnings)


def _plain(data: bytes, name: str, encoding: str | None = None) -> Reading:
    limits.check_characters(len(data) // 4, name)
    try:
        decoded = decode_data(data, name, encoding)
    except InputError as error:
        if b"\0" in data:
            raise UnsupportedFile(
                f"{name} is not a PDF, an Office file, a web page or text, so it cannot be read. "
                "Save it as one of those."
            ) from None
        raise DamagedFile(str(error).partition(", or ")[0] + ".") from None  # the rest is about --encoding
    if decoded.note is None:
        return Reading([decoded.text])
    guess = decoded.note.partition(" If that is wrong")[0]
    return Reading([decoded.text], warnings=[f"{guess} If that is wrong, save it as UTF-8."])
