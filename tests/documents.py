"""Small real documents for tests. The same arguments give the same bytes."""

from io import BytesIO

from PIL import Image, ImageDraw
from reportlab.pdfgen.canvas import Canvas


def pdf(*pages, password=None):
    """A PDF with a page for each text."""
    data = BytesIO()
    canvas = Canvas(data, invariant=True, encrypt=password)
    for page in pages:
        text = canvas.beginText(72, 760)
        text.textLines(page)
        canvas.drawText(text)
        canvas.showPage()
    canvas.save()
    return data.getvalue()


def image(text, format="PNG", size=(600, 800)):
    """A picture of a text. With the format "PDF", it is a scan."""
    picture, data = Image.new("RGB", size, "white"), BytesIO()
    ImageDraw.Draw(picture).multiline_text((40, 40), text, fill="black", font_size=24)
    picture.save(data, format, **({"creationDate": None, "modDate": None} if format == "PDF" else {}))
    return data.getvalue()
