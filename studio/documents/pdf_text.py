"""A PDF's text, and which of its pages have none. For the child process only."""

from __future__ import annotations

from contextlib import closing
from itertools import groupby, islice

import pypdfium2 as pdfium
from pypdfium2 import raw

from studio.documents import limits, pdf
from studio.documents.errors import UnsupportedFile, blank, no_text
from studio.documents.pdf_words import page_text
from studio.documents.reading import Reading

_STAMP = 60  # characters: a scanner's name or a page number is no text of the scan
_DRAWING = 20  # shapes: a blank page may have a background or a border
_ATTACH = "To have a model read it, give the file to an llm node's `attach`."


def read(data: bytes, name: str) -> Reading:
    reading, characters = Reading([], is_paged=True), 0
    scans, stamped, garbled = list[int](), list[int](), list[int]()
    with pdf.opened(data, name) as document:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            raise UnsupportedFile(f"{name} is an XFA form. Open it in Adobe Reader, and print it to a PDF.")
        for number in range(1, len(document) + 1):
            with closing(document[number - 1]) as page:
                text, is_unmapped = page_text(page)
                if not text and _shows_something(page):
                    scans.append(number)
                elif is_unmapped:
                    garbled.append(number)
                elif len("".join(text.split())) < _STAMP and _is_mostly_picture(page):
                    stamped.append(number)
            reading.pages.append(text)
            limits.check_characters(characters := characters + len(text), name)
    if not any(reading.pages):
        raise no_text(name, "a scan") if scans else blank(name)
    for numbers, what in (
        (scans, "is a scan with no text"),
        (stamped, "is a picture with little text, and may be a scan"),
        (garbled, "has a font that does not name its letters, so the text may be garbled"),
    ):
        if numbers:
            reading.warnings.append(f"In {name}, {_listed(numbers)} {what}. {_ATTACH}")
    if b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        reading.warnings.append(f"{name} seems to be cut short, so text may be missing. Download it again.")
    return reading


def _shows_something(page: pdfium.PdfPage) -> bool:
    kinds = [shape.type for shape in islice(page.get_objects(), _DRAWING)]
    return raw.FPDF_PAGEOBJ_IMAGE in kinds or len(kinds) == _DRAWING


def _is_mostly_picture(page: pdfium.PdfPage) -> bool:
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _listed(numbers: list[int]) -> str:
    """As in `page 2`, or `each of pages 2, 5`, with ranges."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0])]
    ranges = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"each of pages {ranges}" if numbers[1:] else f"page {ranges}"
