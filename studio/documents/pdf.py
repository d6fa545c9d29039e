"""A PDF's text and pages, by PDFium. For the child process only."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from studio.documents import limits
from studio.documents.errors import FileTooLarge, damaged, locked


@contextmanager
def opened(data: bytes, name: str) -> Iterator[pdfium.PdfDocument]:
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            if len(document) > limits.MAX_PAGES:
                raise FileTooLarge(
                    f"{name} has {len(document):,} pages, and the most is {limits.MAX_PAGES:,}. Split it."
                )
            document.init_forms()
            yield document
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise locked(name) from None
        raise damaged(name, "a PDF") from None


def texts(data: bytes, name: str) -> list[str]:
    with opened(data, name) as document:
        return [page.get_textpage().get_text_range().replace("\r\n", "\n").strip() for page in document]


def drawn(page: pdfium.PdfPage, width: int) -> Image.Image:
    picture: Image.Image = page.render(scale=width / page.get_width()).to_pil()
    return picture
