"""A file's name, and the media type that follows from it."""

from __future__ import annotations

import re
from functools import cache
from mimetypes import MimeTypes
from pathlib import PurePosixPath

UNKNOWN_TYPE = "application/octet-stream"
MAX_NAME_LENGTH = 255

# Control characters, halves of surrogate pairs, and the marks that make text read backwards.
_UNSHOWABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")

_OFFICE = "application/vnd.openxmlformats-officedocument"
# The suffixes on which Python's releases disagree, or which they lack.
_TYPES = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".odp": "application/vnd.oasis.opendocument.presentation",
    ".webp": "image/webp",
    ".md": "text/markdown",
}


def plain_name(given: str) -> str:
    """The last part of a path of any system, fit to be shown. A long one keeps its suffix."""
    name = _UNSHOWABLE.sub("_", re.split(r"[/\\]", given)[-1]).strip()
    if len(name) > MAX_NAME_LENGTH:
        suffix = PurePosixPath(name).suffix[:16]
        name = (name[: MAX_NAME_LENGTH - len(suffix)] + suffix).strip()
    return name if name.strip(".") else "file"


def media_type_of(name: str) -> str:
    return _types().get(PurePosixPath(name).suffix.lower(), UNKNOWN_TYPE)


def suffix_of(media_type: str) -> str:
    """The usual suffix, with its dot. Empty if there is none."""
    known = () if media_type == UNKNOWN_TYPE else _types().items()
    return next((suffix for suffix, each in known if each == media_type), "")


@cache
def _types() -> dict[str, str]:
    return MimeTypes().types_map[True] | _TYPES  # A new instance has none of the machine's own tables.
