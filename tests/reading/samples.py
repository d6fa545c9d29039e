"""Documents made as programs make them, and ones that are past the limits."""

import struct
import zlib
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pptx
import pypdfium2 as pdfium
import xlsxwriter
from msoffcrypto.format.ooxml import OOXMLFile
from reportlab.pdfgen.canvas import Canvas

from studio.engine.files import Files


def given(data, name):
    """The arguments of the functions that read a file."""
    return data, Files().save(data, name)


def saved(document, *arguments, **options):
    document.save(data := BytesIO(), *arguments, **options)
    return data.getvalue()


def drawn(draw, **options):
    """A PDF of what the function draws on a canvas."""
    canvas = Canvas(data := BytesIO(), **options)
    draw(canvas)
    canvas.showPage()
    canvas.save()
    return data.getvalue()


def placed(*texts):
    """A PDF with each (x, y, text), in this order."""
    return drawn(lambda canvas: [canvas.drawString(*text) for text in texts])


def joined(*pdfs):
    whole = pdfium.PdfDocument.new()
    for each in pdfs:
        whole.import_pages(pdfium.PdfDocument(each))
    return saved(whole)


def word(fill):
    fill(document := docx.Document())
    return saved(document)


def slides(fill):
    fill(deck := pptx.Presentation())
    return saved(deck)


def workbook(fill):
    with xlsxwriter.Workbook(data := BytesIO()) as book:
        fill(book)
    return data.getvalue()


def blank_pages(count):
    document = pdfium.PdfDocument.new()
    for _ in range(count):
        document.new_page(595, 842).close()
    return saved(document)


def _deflated(block, times):
    packer = zlib.compressobj(1)
    return b"".join([*(packer.compress(block) for _ in range(times)), packer.flush()])


def black_png(width, height, *, rgba=False):
    """Made row by row, so that it takes no memory here."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    row = b"\0" + (b"\0\0\0\xff" * width if rgba else bytes(-(-width // 8)))
    header = struct.pack(">IIBBBBB", width, height, *((8, 6) if rgba else (1, 0)), 0, 0, 0)
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", _deflated(row, height)), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def swollen_word(megabytes):
    """A Word file whose text is followed by this much white space."""
    source = ZipFile(BytesIO(word(lambda document: document.add_paragraph("Hello"))))
    with ZipFile(data := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in source.namelist():
            with copy.open(name, "w") as part:
                part.write(source.read(name))
                for _ in range(megabytes * (name == "word/document.xml")):
                    part.write(b" " * 2**20)
    return data.getvalue()


def swollen_pdf(megabytes):
    """A PDF of one page whose contents unpack to this size. Nothing in it tells the size beforehand."""
    stream = zlib.compress(_deflated(b" " * 2**20, megabytes))
    return (
        b"%%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj\n"
        b"3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R>> endobj\n"
        b"4 0 obj <</Length %d /Filter [/FlateDecode /FlateDecode]>> stream\n%b\nendstream endobj\n"
        b"trailer <</Root 1 0 R>>\n%%%%EOF\n"
    ) % (len(stream), stream)


def locked_office():
    document = OOXMLFile(BytesIO(word(lambda it: it.add_paragraph("Hello"))))
    document.encrypt("password", data := BytesIO())
    return data.getvalue()
