"""Pictures of pages, for previews and for models."""

import random
from io import BytesIO

import pytest
from PIL import Image

from studio.documents import errors
from studio.documents.pages import page_count, page_image, picture_for_model
from studio.errors import FileTooLarge
from tests.documents import image, pdf
from tests.reading.samples import black_png, drawn, given, saved


def shown(data, name="a", page=1, width=500):
    return Image.open(BytesIO(page_image(*given(data, name), page, width)))


def is_near(picture, point, colour):
    return all(abs(a - b) < 12 for a, b in zip(picture.convert("RGB").getpixel(point), colour, strict=True))


def sideways(format):
    """Upright, it is 100 by 200, and red at the top."""
    picture, exif = Image.new("RGB", (200, 100), "blue"), Image.Exif()
    picture.paste("red", (0, 0, 100, 100))
    exif[0x112] = 6
    return saved(picture, format, exif=exif)


def test_a_pdfs_page_is_drawn_at_the_width_asked_with_its_form_filled_in():
    def form(value):
        return drawn(lambda it: it.acroForm.textfield(name="a", value=value, x=50, y=700))

    assert page_count(*given(pdf("a", "b"), "a.pdf")) == 2
    assert shown(pdf("a", "b"), page=2, width=800).size == (800, 1132)
    assert shown(form("Zoe")).tobytes() != shown(form("")).tobytes()
    assert shown(drawn(id, pagesize=(10, 14_000))).height == 12_000


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_a_photo_is_turned_upright(format):
    preview = shown(sideways(format), width=50)
    data, _, *size = picture_for_model(*given(sideways(format), "a"))

    assert preview.size == (50, 100) and is_near(preview, (25, 10), (255, 0, 0))
    assert size == [100, 200] and not Image.open(BytesIO(data)).getexif().get(0x112, 1) > 1


@pytest.mark.parametrize(
    ("mode", "value", "format", "options", "colour"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", {}, (255, 255, 255)),
        ("LA", (0, 128), "PNG", {}, (127, 127, 127)),
        ("P", 0, "GIF", {"transparency": 0}, (255, 255, 255)),
        ("CMYK", (255, 0, 0, 0), "JPEG", {}, (0, 255, 255)),
        ("I;16", 0x4000, "PNG", {}, (64, 64, 64)),
        ("I;16B", 0x4000, "TIFF", {}, (64, 64, 64)),
        ("1", 1, "BMP", {}, (255, 255, 255)),
    ],
)
def test_colours_come_out_as_a_viewer_shows_them(mode, value, format, options, colour):
    assert is_near(shown(saved(Image.new(mode, (40, 40), value), format, **options)), (20, 20), colour)


def test_only_a_tiffs_frames_are_pages():
    red, blue = (Image.new("RGB", (40, 40), colour) for colour in ("red", "blue"))
    tiff, gif, photo = (saved(red, it, save_all=True, append_images=[blue]) for it in ("TIFF", "GIF", "MPO"))

    assert [page_count(*given(it, "a")) for it in (tiff, gif, photo)] == [2, 1, 1]
    assert is_near(shown(tiff, page=2), (5, 5), (0, 0, 255))
    assert is_near(Image.open(BytesIO(picture_for_model(*given(tiff, "a"), 2)[0])), (5, 5), (0, 0, 255))
    assert [picture_for_model(*given(it, "a"))[1] for it in (gif, photo)] == ["image/png", "image/jpeg"]


def test_a_fax_is_not_squashed():
    assert shown(saved(Image.new("1", (400, 100)), "TIFF", dpi=(200, 100))).size == (400, 200)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF"])
def test_an_ordinary_picture_reaches_a_model_untouched_whatever_its_name(format):
    data = image("Hello", format)

    assert picture_for_model(*given(data, "a.jpg")) == (data, f"image/{format.lower()}", 600, 800)


def test_a_large_picture_is_made_small_enough_for_a_model():
    noise = Image.frombytes("RGB", (2000, 1500), random.Random(0).randbytes(9_000_000))

    data, media_type, *size = picture_for_model(*given(saved(noise, "PNG"), "a.png"))

    assert (media_type, size) == ("image/jpeg", [2000, 1500]) and len(data) <= 3_500_000


def test_a_photo_of_200_megapixels_is_read():
    photo = saved(Image.new("L", (16_320, 12_240), 200), "JPEG")

    assert picture_for_model(*given(photo, "a.jpg"))[1:] == ("image/jpeg", 2000, 1500)


@pytest.mark.parametrize(
    ("make", "name", "page", "error", "message"),
    [
        (lambda: black_png(20_000, 20_000), "a.png", 1, FileTooLarge, "has 20,000 × 20,000 pixels"),
        (lambda: image("Hi", "JPEG")[:-900], "a.jpg", 1, errors.DamagedFile, "is damaged"),
        (lambda: b"<html>Not found", "a.png", 1, errors.DamagedFile, "is not an image"),
        (lambda: b"<svg/>", "a.svg", 1, errors.UnsupportedFile, "is not a PDF, or an image in JPEG"),
        (lambda: pdf("a", password="x"), "a.pdf", 1, errors.LockedFile, "is locked"),
        (lambda: pdf("a"), "a.pdf", 2, errors.NoSuchPage, r"has no page 2\. It has 1 page"),
        (lambda: image("a"), "a.png", 0, errors.NoSuchPage, "has no page 0"),
    ],
)
def test_what_cannot_be_drawn_says_why(make, name, page, error, message):
    arguments = given(make(), name)

    with pytest.raises(error, match=f"^{name} {message}"):
        page_image(*arguments, page, 500)
    with pytest.raises(error, match=f"^{name} {message}"):
        picture_for_model(*arguments, page)
