"""The text of each kind of file, and why some have none."""

from datetime import date
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics

from studio.documents import errors
from studio.documents.layout import Piece, arranged
from studio.documents.text import pages_of, read
from studio.errors import FileTooLarge, is_final
from tests.documents import image, pdf
from tests.reading.samples import (
    blank_pages,
    drawn,
    given,
    joined,
    locked_office,
    placed,
    saved,
    slides,
    swollen_word,
    word,
    workbook,
)


def lines(data):
    (page,) = pages_of(*given(data, "a.pdf"))
    return [" ".join(line.split()) for line in page.splitlines() if line]


def test_a_pdfs_pages_are_marked_and_a_blank_one_keeps_its_number():
    reading = read(*given(pdf("Zoë owes €5\nby Friday\n\nThanks", "", "End"), "a.pdf"))

    assert reading.pages == ["Zoë owes €5\nby Friday\n\nThanks", "", "End"]
    assert reading.text == "[Page 1]\nZoë owes €5\nby Friday\n\nThanks\n\n[Page 2]\n\n[Page 3]\nEnd"
    assert reading.warnings == []


def test_a_column_of_digits_does_not_become_one_number():
    assert lines(pdf("Qty\n1\n2\n3")) == ["Qty", "1", "2", "3"]


def test_values_that_were_printed_onto_a_template_stand_by_their_labels():
    labels = (72, 100, "Footer"), (72, 700, "Total:"), (72, 680, "Date:")
    values = (300, 680, "1 May"), (300, 701, "12.50"), (72, 780, "Title")

    assert lines(placed(*labels, *values)) == ["Title", "Total: 12.50", "Date: 1 May", "Footer"]


def test_an_amount_stays_under_its_heading():
    head = (72, 700, "Item"), (250, 700, "Debit"), (400, 700, "Credit")
    rows = (72, 685, "Rent"), (250, 685, "900"), (72, 670, "Salary"), (400, 670, "2000")

    top, rent, salary = pages_of(*given(placed(*head, *rows), "a.pdf"))[0].splitlines()

    assert (rent.index("900"), salary.index("2000")) == (top.index("Debit"), top.index("Credit"))


def test_prose_in_two_columns_is_read_column_by_column():
    texts = [(x, 700 - 14 * n, f"line {n} of the column at {x}") for x in (72, 320) for n in range(6)]

    assert lines(placed(*texts)) == [text for _, _, text in texts]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("for exam-\nple, this", ["for example,", "this"]),
        ("see INV-\n2026 now", ["see INV-2026", "now"]),
        ("in Baden-\nBaden now", ["in Baden-Baden", "now"]),
        ("to anne-\nmarie@example.org", ["to anne-marie@example.org"]),
        ("well-known or well-\nknown", ["well-known or well-known"]),
    ],
)
def test_a_word_that_a_lines_end_divides_is_made_whole(written, text):
    assert lines(pdf(written)) == text


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_turned_page_is_read_upright_with_its_watermark_apart(angle):
    def draw(canvas):
        canvas.translate(300, 400)
        canvas.rotate(angle)
        for x, y, text in (0, 0, "Net sum"), (0, -20, "Tax due"), (100, 0, "10"), (100, -20, "2"):
            canvas.drawString(x, y, text)
        canvas.rotate(45)
        canvas.drawString(0, -30, "DRAFT")

    assert lines(drawn(draw)) == ["Net sum 10", "Tax due 2", "DRAFT"]


def test_hebrew_is_read_from_the_right():
    seen = enumerate(["12", "שקלים", "חמישים", "סכום"])  # from the left

    assert arranged(Piece(word, 50 * at, 50 * at + 45, 0, 12) for at, word in seen) == "סכום חמישים שקלים 12"


def test_japanese_is_read():
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("HeiseiMin-W3"))

    def draw(canvas):
        canvas.setFont("HeiseiMin-W3", 12)
        canvas.drawString(72, 700, "請求書")
        canvas.drawString(72, 685, "合計金額")

    assert lines(drawn(draw)) == ["請求書", "合計金額"]


def test_what_was_filled_into_a_form_stands_by_its_label():
    def draw(canvas):
        for y, label in (700, "Name"), (660, "Paid"), (620, "Late"), (580, "Country"), (540, "Note"):
            canvas.drawString(72, y, label)
        form = canvas.acroForm
        form.textfield(name="a", value="Zoë Smith", x=150, y=694, height=20)
        form.checkbox(name="b", checked=True, x=150, y=654)
        form.checkbox(name="c", x=150, y=614)
        form.choice(name="d", value="France", options=["Spain", "France"], x=150, y=574, height=20)
        form.textfield(name="e", value="unseen", x=150, y=400, annotationFlags="hidden")
        canvas.freeTextAnnotation("typed on", "/Helv 12 Tf", Rect=(150, 534, 300, 554))

    assert lines(drawn(draw)) == ["Name Zoë Smith", "Paid [x]", "Late [ ]", "Country France", "Note typed on"]


def test_a_pdf_with_only_an_owners_password_opens():
    assert lines(pdf("Hello", password=StandardEncryption("", "owner", canCopy=0))) == ["Hello"]


def test_pages_that_are_scans_are_named():
    def stamp(canvas):
        canvas.drawImage(ImageReader(Image.open(BytesIO(image("x")))), 0, 0, 595, 842)
        canvas.drawString(72, 20, "Scanned with a phone")

    text, scan = pdf("Hello"), image("Hello", "PDF")

    scans, stamped = read(*given(joined(text, scan, text, scan, scan, drawn(stamp)), "a.pdf")).warnings

    assert scans.startswith("In a.pdf, each of pages 2, 4–5 is a scan") and "`attach`" in scans
    assert stamped.startswith("In a.pdf, page 6 is a picture with little text")


def test_a_word_file_keeps_its_letterhead_lists_and_tables():
    def fill(document):
        document.sections[0].header.paragraphs[0].text = "ACME\tVAT 123"
        document.sections[0].footer.paragraphs[0].text = "IBAN DE00"
        document.add_heading("Invoice", 1)
        document.add_paragraph("First", style="List Number")
        table = document.add_table(2, 2)
        for at, text in enumerate(["Item", "Price", "Bolt | M4", "1.50"]):
            table.cell(*divmod(at, 2)).text = text

    assert read(*given(word(fill), "a.docx")).text == (
        "ACME  VAT 123\n\n# Invoice\n\n1. First\n\n"
        "| Item | Price |\n| --- | --- |\n| Bolt \\| M4 | 1.50 |\n\nIBAN DE00"
    )


def test_each_slide_is_a_page_in_the_order_shown():
    def fill(deck):
        first, empty, last = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (5, 6, 6))
        first.shapes.title.text = "Plan"
        first.notes_slide.notes_text_frame.text = "Smile"
        empty.shapes.add_picture(BytesIO(image("x")), 0, 0)._element.nvPicPr.cNvPr.set("descr", "")
        last.shapes.add_textbox(0, 0, 99, 99).text = "No title"
        order = deck.slides._sldIdLst
        order.insert(0, order[2])

    assert pages_of(*given(slides(fill), "a.pptx")) == ["No title", "## Plan\n\n> Smile", ""]


def test_each_sheet_is_a_page_with_its_numbers_as_shown():
    cells = [
        (date(2026, 3, 1), "dd/mm/yyyy", "2026-03-01"),
        (0.125, "0.0%", "12.5%"),
        (-1234.5, "$#,##0.00;($#,##0.00)", "($1,234.50)"),
        (42, "00000", "00042"),
        (0.1 + 0.2, "General", "0.3"),
        (1.5, "[h]:mm", "36:00:00"),
    ]

    def fill(book):
        sheet = book.add_worksheet("Sums")
        for row, (value, format, _) in enumerate(cells):
            sheet.write(row, 0, value, book.add_format({"num_format": format}))
        book.add_worksheet("Notes").write(0, 0, "one\n\n## two")

    sums, notes = pages_of(*given(workbook(fill), "a.xlsx"))

    assert sums.replace("| --- |\n", "") == "## Sums\n\n" + "\n".join(f"| {shown} |" for *_, shown in cells)
    assert notes.startswith("## Notes\n") and "two" in notes


def test_what_a_workbooks_text_lacks_is_reported():
    book = openpyxl.Workbook()
    book.active.append(["shown"])
    assert read(*given(saved(book), "a.xlsx")).warnings == []
    book.active.append(["=1+1"])
    book.active.append(["unseen"])
    book.active.row_dimensions[3].hidden = True

    reading = read(*given(saved(book), "a.xlsx"))

    hidden, formulas = reading.warnings
    assert "unseen" not in reading.text and hidden.startswith("a.xlsx has hidden rows")
    assert formulas.startswith("a.xlsx has formulas with no saved result")


def test_a_web_page_gives_what_a_browser_shows():
    page = """<!doctype html><meta charset="windows-1251"><title>Tab</title><style>p {}</style>
        <script>run()</script><p style="display: none">Unseen<table><tr><td><h1>Счёт</h1>
        <img src="data:image/png;base64,AAAA" alt="Logo">
        <table><tr><td>Item<td>Price<tr><td>a_b | c<td>2 &euro;</table></table>"""

    reading = read(*given(page.encode("cp1251"), "a.html"))

    assert reading.text == "# Счёт\n\nLogo\n\n| Item | Price |\n| --- | --- |\n| a_b \\| c | 2 € |"
    assert reading.warnings == []


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.json", "README"])
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_is_given_as_it_is_and_a_guess_is_reported(name, codec):
    reading = read(*given("BMW,%PDF-1.4\r\n  café *\r\n".encode(codec), name))

    assert reading.text == "BMW,%PDF-1.4\n  café *\n"
    assert [warning.endswith("save it as UTF-8.") for warning in reading.warnings] == [True] * (
        codec == "cp1252"
    )


@pytest.mark.parametrize(
    ("data", "name", "what"),
    [(pdf("Hi"), "a.docx", "a PDF"), (b"<html><p>Hi", "a.xls", "a web page")],
    ids=["pdf", "html"],
)
def test_a_file_with_the_wrong_name_is_read_as_what_it_is(data, name, what):
    reading = read(*given(data, name))

    assert reading.pages == ["Hi"]
    assert reading.warnings == [f"{name} is {what}, despite its name, and was read as one."]


def archive():
    with ZipFile(data := BytesIO(), "w") as parts:
        parts.writestr("a.txt", "Hello")
    return data.getvalue()


REFUSED = {
    "scan.pdf": (lambda: image("Hi", "PDF"), errors.NoText, "is a scan.*`attach`"),
    "photo.jpg": (lambda: image("Hi", "JPEG"), errors.NoText, "is an image.*`attach`"),
    "scan.docx": (
        lambda: word(lambda it: it.add_picture(BytesIO(image("x")))),
        errors.NoText,
        "has only pictures",
    ),
    "locked.pdf": (lambda: pdf("Hi", password="x"), errors.LockedFile, "is locked with a password"),
    "locked.docx": (locked_office, errors.LockedFile, "is locked with a password"),
    "cut.pdf": (lambda: pdf("Hi")[:400], errors.DamagedFile, "is damaged"),
    "cut.docx": (lambda: word(id)[:4000], errors.DamagedFile, "is damaged"),
    "cut.png": (lambda: image("Hi")[:20], errors.DamagedFile, "is damaged"),
    "torn.txt": (lambda: "é é".encode()[:-1] + b"!", errors.DamagedFile, r".*Save it as UTF-8\.$"),
    "login.pdf": (lambda: b"<!DOCTYPE html><p>Log in", errors.DamagedFile, "is not a PDF.*but a web page"),
    "text.docx": (lambda: b"Hello", errors.DamagedFile, "is not an Office file"),
    "nothing.pdf": (bytes, errors.EmptyFile, "is empty"),
    "blank.pdf": (lambda: pdf(""), errors.EmptyFile, "is blank"),
    "blank.docx": (lambda: word(id), errors.EmptyFile, "is blank"),
    "blank.txt": (lambda: b" \n", errors.EmptyFile, "is blank"),
    "files.zip": (archive, errors.UnsupportedFile, "is an archive"),
    "song.mp3": (lambda: b"ID3\4\0\0" + bytes(range(256)), errors.UnsupportedFile, "is not a PDF, an Office"),
    "photo.heic": (lambda: b"\0\0\0\x18ftypheic\0\0\0\0", errors.UnsupportedFile, "is a HEIC photo.*JPEG"),
    "long.pdf": (
        lambda: blank_pages(10_001),
        FileTooLarge,
        "has 10,001 pages, and the limit is 10,000",
    ),
    "swollen.docx": (
        lambda: swollen_word(520),
        FileTooLarge,
        "unpacks to 521 MB, and the limit is 512",
    ),
    "long.txt": (lambda: b"a" * 20_000_001, FileTooLarge, "has more text than the limit"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_gives_no_text_says_why(name):
    make, error, message = REFUSED[name]

    with pytest.raises(error, match=f"^{name} ?{message}") as caught:
        read(*given(make(), name))

    assert is_final(caught.value)


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("windows-874", "cp874", "การ"),
        ("iso-8859-1", "cp1252", "5 € café"),
        ("iso-8859-1", "utf-8", "5 € café"),
        ("unicode", "utf-16", "café"),
        ("unheard-of", "utf-8", "café"),
    ],
)
def test_a_web_page_is_read_whatever_it_calls_its_encoding(charset, codec, text):
    reading = read(*given(f'<meta charset="{charset}"><p>{text}</p>'.encode(codec), "a.html"))

    assert (reading.text, reading.warnings) == (text, [])


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda it: it.name
)
def test_the_older_and_open_formats_are_read(path):
    """LibreOffice 7.4 converted these from files that python-docx, python-pptx and XlsxWriter made."""
    rows = "| 12.5% | ($1,234.50) |"
    expected = {
        "letter": ["Invoice Zoë", "First €5", "| Item | Price |\n| --- | --- |\n| Bolt \\| M4 | 1.50 |"],
        "slides": ["## Plan", "> Smile", "## Zoë"],
        "sheets": [
            f"| 01/03/26 {rows} secret | 3 |" if path.suffix == ".ods" else f"| 2026-03-01 {rows} 3 |"
        ],
    }[path.stem]

    text = read(*given(path.read_bytes(), path.name)).text

    assert [part for part in expected if part not in text] == []
