"""What a page calls a file, and where it finds its bytes."""

from __future__ import annotations

from urllib.parse import urlencode

from studio.graph.file_values import FileValue
from studio.store.codec import plain

PREVIEWS = "/_studio/files"
_LONGEST_NAME = 255


def name_of(file: FileValue) -> str:
    return plain(file["name"][-_LONGEST_NAME:]) or "file"


def size_of(count: int) -> str:
    """A number of bytes, such as "1.2 MB"."""
    if not 1000 <= count < 10**15:
        return f"{count:,} byte{'' if count == 1 else 's'}"
    unit, size = next(
        each
        for each in (("kB", 1e3), ("MB", 1e6), ("GB", 1e9), ("TB", 1e12))
        if count < 999.5 * each[1] or each[0] == "TB"
    )
    return f"{count / size:.{1 if count < 10 * size else 0}f}".removesuffix(".0") + f" {unit}"


def label_of(file: FileValue) -> str:
    return f"{name_of(file)} ({size_of(file['size'])})"


def is_image(file: FileValue) -> bool:
    return file["media_type"].startswith("image/") and not file["media_type"].startswith("image/svg")


def has_page_images(file: FileValue) -> bool:
    return is_image(file) or file["media_type"] == "application/pdf"


def icon_of(file: FileValue) -> str:
    return "image" if is_image(file) else "description"


def download_address(file: FileValue) -> str:
    return f"/api/files/{file['sha256']}?{urlencode({'name': name_of(file)})}"


def preview_address(file: FileValue) -> str:
    """Gives how many pages the file has, or their text. With `&page=N&width=N`, it gives a page's image."""
    query = {"name": name_of(file), "media_type": plain(file["media_type"][:_LONGEST_NAME])}
    return f"{PREVIEWS}/{file['sha256']}?{urlencode(query)}"
