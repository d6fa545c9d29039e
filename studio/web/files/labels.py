"""What a page calls a file, and where it finds its bytes."""

from __future__ import annotations

from urllib.parse import urlencode

from nicegui.helpers import get_forwarded_prefix

from studio.graph.file_values import FileValue
from studio.store.codec import plain
from studio.text.wording import size_of
from studio.web.kit.browser_tab import current_page

PREVIEWS = "/_studio/files"
_LONGEST_NAME = 255


def name_of(file: FileValue) -> str:
    return plain(file["name"][-_LONGEST_NAME:]) or "file"


def label_of(file: FileValue) -> str:
    return f"{name_of(file)} ({size_of(file['size'])})"


def is_image(file: FileValue) -> bool:
    return file["media_type"].startswith("image/") and not file["media_type"].startswith("image/svg")


def has_page_images(file: FileValue) -> bool:
    return is_image(file) or file["media_type"] == "application/pdf"


def icon_of(file: FileValue) -> str:
    return "image" if is_image(file) else "description"


def download_address(file: FileValue) -> str:
    return f"{_prefix()}/api/files/{file['sha256']}?{urlencode({'name': name_of(file)})}"


def preview_address(file: FileValue) -> str:
    """Gives how many pages the file has, or their text. With `&page=N&width=N`, it gives a page's image."""
    query = {"name": name_of(file), "media_type": plain(file["media_type"][:_LONGEST_NAME])}
    return f"{_prefix()}{PREVIEWS}/{file['sha256']}?{urlencode(query)}"


def _prefix() -> str:
    """The page of a link to a pause finds all its files under the link's address."""
    page = current_page()
    return get_forwarded_prefix(page.request) if page else ""
