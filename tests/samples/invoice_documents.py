"""Makes the documents of the invoices sample: `python -m tests.samples.invoice_documents`."""

from datetime import date, timedelta
from io import BytesIO
from pathlib import Path

import pypdfium2
from reportlab.lib.pagesizes import A5
from reportlab.pdfgen.canvas import Canvas

FOLDER = Path(__file__).parents[2] / "samples" / "invoices" / "documents"
IN_SAMPLE = 8

_VENDORS = [
    ("Example Supplies Ltd", "EUR", [("Copy paper, 20 reams", 90), ("Toner", 35), ("Envelopes", 12.4)]),
    ("Sample Couriers", "GBP", [("Parcels, next day", 48.6), ("Pallet", 120), ("Fuel surcharge", 7.25)]),
    ("Demo Hosting Inc", "USD", [("Servers, one month", 310), ("Backups", 24.9), ("Domain name", 14)]),
    ("Muster Café GmbH", "EUR", [("Lunch for twelve", 186), ("Coffee", 31.2), ("Delivery", 9.5)]),
    ("Test Cleaning Co", "GBP", [("Offices, four visits", 260), ("Windows", 75), ("Supplies", 18.75)]),
]
_FORMS = ["pdf", "pdf", "pdf", "png", "pdf", "scan", "pdf", "jpg"]


def invoice(index):
    """What the document with this index says."""
    vendor, currency, goods = _VENDORS[index % len(_VENDORS)]
    lines = [{"description": text, "amount": amount} for text, amount in goods[: 2 + index % 2]]
    return {
        "vendor": vendor,
        "number": f"{412 + index:04}",
        "date": (date(2026, 11, 4) + timedelta(days=2 * index)).isoformat(),
        "total": round(sum(line["amount"] for line in lines), 2),
        "currency": currency,
        "lines": lines,
    }


def write_documents(folder, count):
    """Write PDFs, scans and pictures. Gives each file's path, with what it says."""
    folder.mkdir(parents=True, exist_ok=True)
    written = {}
    for index in range(count):
        record, form = invoice(index), _FORMS[index % len(_FORMS)]
        path = folder / f"invoice-{record['number']}.{'pdf' if form == 'scan' else form}"
        printed = _printed(record, has_terms=index % 4 == 0)
        path.write_bytes(printed if form == "pdf" else _photographed(printed, form))
        written[path] = record
    return written


def _printed(record, has_terms):
    data, day = BytesIO(), date.fromisoformat(record["date"])
    page = Canvas(data, A5, invariant=True)
    page.setFont("Times-Roman", 20)
    page.drawString(40, 530, record["vendor"])
    page.setFont("Times-Roman", 12)
    page.drawString(40, 500, f"Invoice {record['number']}")
    page.drawString(40, 484, f"{day.day} {day:%B %Y}")
    page.setStrokeGray(0.8)
    rows = [(line["description"], line["amount"]) for line in record["lines"]]
    for place, (text, amount) in enumerate([*rows, (f"Total, {record['currency']}", record["total"])]):
        height = 430 - 30 * place
        page.drawString(48, height, text)
        page.drawRightString(372, height, f"{amount:.2f}")
        page.line(40, height - 11, 380, height - 11)
    if has_terms:
        page.showPage()
        page.setFont("Times-Roman", 12)
        page.drawString(40, 530, "Terms: please pay within 30 days, and quote the invoice's number.")
    page.save()
    return data.getvalue()


def _photographed(printed, form):
    data = BytesIO()
    picture = pypdfium2.PdfDocument(printed)[0].render(scale=1.6, grayscale=True).to_pil()
    if form == "png":
        picture.quantize(8).save(data, "PNG", optimize=True)
    else:
        picture = picture.point(lambda shade: shade * 0.95).rotate(0.8, resample=3, fillcolor=242)
        undated = {"creationDate": None, "modDate": None, "resolution": 115} if form == "scan" else {}
        picture.save(data, "PDF" if form == "scan" else "JPEG", quality=60, **undated)
    return data.getvalue()


if __name__ == "__main__":
    write_documents(FOLDER, IN_SAMPLE)
