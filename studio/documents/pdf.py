"""Opening a PDF and drawing its pages, by PDFium. For the child process only."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from studio.documents import limits
from studio.documents.errors import damaged, locked

if TYPE_CHECKING:
    from PIL import Image


@contextmanager
def opened(data: bytes, name: str) -> Iterator[pdfium.PdfDocument]:
    # Not by `PdfDocument(data)`, which blames a PDF with no pages on the error of the file before.
    if not (handle := raw.FPDF_LoadMemDocument64(data, len(data), None)):
        is_locked = raw.FPDF_GetLastError() in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise locked(name) if is_locked else damaged(name, "a PDF")
    try:
        with closing(pdfium.PdfDocument(handle)) as document:
            if not len(document):
                raise damaged(name, "a PDF")
            limits.check_pages(len(document), name)
            document.init_forms()
            yield document
    except pdfium.PdfiumError:
        raise damaged(name, "a PDF") from None


def drawn(page: pdfium.PdfPage, width: int, height: int) -> Image.Image:
    """The page as large as fits, with its form's fields."""
    if page.formenv:
        raw.FPDF_RemoveFormFieldHighlight(page.formenv)
    scale = min((width - 0.01) / page.get_width(), (height - 0.01) / page.get_height())  # sizes round up
    picture: Image.Image = page.render(scale=scale).to_pil()
    return picture
