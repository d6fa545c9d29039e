"""Images as a person sees them: upright, opaque and in RGB. For the child process only."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from PIL import ExifTags, Image, ImageOps

from studio.documents import limits
from studio.documents.errors import damaged

Image.MAX_IMAGE_PIXELS = None  # its own limit is below a phone's photo

# What all providers accept. Anthropic's limits are the lowest: 5 MB as base64, and this side for many images.
MODEL_SIDE, MODEL_BYTES = 2000, 3_500_000

_READ = ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "AVIF")
_BAND = 256  # rows of the result


@contextmanager
def opened(data: bytes, name: str, page: int = 1) -> Iterator[Image.Image]:
    try:
        with Image.open(BytesIO(data), formats=_READ) as picture:
            if page > 1:
                picture.seek(page - 1)
            limits.check_pixels(*picture.size, name)
            yield picture
    except (OSError, SyntaxError, ValueError, EOFError):
        raise damaged(name, "an image") from None


def count(data: bytes, name: str) -> int:
    """Only a TIFF's frames are pages. A phone's JPEG may have more, such as a map of depths."""
    with opened(data, name) as picture:
        pages: int = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    limits.check_pages(pages, name)
    return pages


def fitted(picture: Image.Image, width: int, height: int) -> Image.Image:
    """No larger than this, once it is upright."""
    picture.draft(None, (min(width, height),) * 2)  # a JPEG is then decoded at a fraction of its size
    picture.load()  # this turns a TIFF
    turn = _orientation(picture)
    if turn > 4:
        width, height = height, width
    small = _reduced(picture, max(picture.width // width // 2, picture.height // height // 2, 1))
    across, down = map(float, picture.info.get("dpi", (1, 1)))
    if picture.format == "TIFF" and 1.5 * down < across < 3 * down:  # a fax's dots are not square
        small = small.resize((small.width, round(small.height * across / down)))
    small.thumbnail((width, height), Image.Resampling.LANCZOS)
    small.getexif()[ExifTags.Base.Orientation] = turn
    return ImageOps.exif_transpose(small)


def _orientation(picture: Image.Image) -> int:
    turn = picture.getexif().get(ExifTags.Base.Orientation)
    return turn if isinstance(turn, int) and 1 <= turn <= 8 else 1


def _reduced(picture: Image.Image, factor: int) -> Image.Image:
    """Band by band, since a converted copy of the whole would double the memory."""
    small = Image.new("RGB", (-(-picture.width // factor), -(-picture.height // factor)), "white")
    white = _white(picture)
    for top in range(0, picture.height, _BAND * factor):
        band = picture.crop((0, top, picture.width, min(top + _BAND * factor, picture.height)))
        if white:
            band = band.convert("F").point(lambda value: value * (255 / white)).convert("L")
        band = band.convert("RGBA" if band.has_transparency_data else "RGB").reduce(factor)
        small.paste(band, (0, top // factor), band if band.mode == "RGBA" else None)
    return small


def _white(picture: Image.Image) -> float | None:
    """The value of white, in a grey picture of more than 8 bits, which Pillow would clip."""
    if picture.mode in ("I", "F"):
        brightest = picture.getextrema()[1]
        return brightest if isinstance(brightest, int | float) and brightest > 0 else 1
    return 65535 if picture.mode.startswith("I;16") else None


def encoded(picture: Image.Image, *, is_photo: bool, most: int) -> tuple[bytes, str]:
    """As a PNG, which keeps small print sharp, unless it is a photo or would be over `most` bytes."""
    if not is_photo:
        picture.save(saved := BytesIO(), "PNG", compress_level=3)
        if saved.tell() <= most:
            return saved.getvalue(), "image/png"
    for quality in (88, 60):
        picture.save(saved := BytesIO(), "JPEG", quality=quality)
        if saved.tell() <= most:
            break
    return saved.getvalue(), "image/jpeg"


def is_photo(picture: Image.Image) -> bool:
    return picture.format in ("JPEG", "MPO")


def for_model(data: bytes, name: str, page: int) -> tuple[bytes, str, int, int]:
    with opened(data, name, page) as picture:
        if _is_ordinary(picture) and len(data) <= MODEL_BYTES:
            return data, Image.MIME[picture.format or ""], *picture.size
        small = fitted(picture, MODEL_SIDE, MODEL_SIDE)
        return *encoded(small, is_photo=is_photo(picture), most=MODEL_BYTES), *small.size


def _is_ordinary(picture: Image.Image) -> bool:
    if picture.format not in ("JPEG", "PNG", "WEBP", "GIF") or max(picture.size) > MODEL_SIDE:
        return False
    if picture.mode not in ("1", "L", "LA", "P", "RGB", "RGBA") or getattr(picture, "is_animated", False):
        return False
    picture.load()  # one that is cut short fails here, and not at the provider
    return _orientation(picture) == 1
