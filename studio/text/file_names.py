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

_MEDIA_TYPE = re.compile(r"[a-z0-9][\w!#$&^.+-]{0,126}/[a-z0-9][\w!#$&^.+-]{0,126}", re.ASCII)

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN_OFFICE = "application/vnd.oasis.opendocument"
# Python's table changes between releases, so it is asked only for the suffixes on which they all agree.
_STANDARD = (
    ".pdf .doc .xls .ppt .png .jpg .jpeg .gif .tiff .tif .bmp .heic .heif .avif .svg .ico .txt .csv .tsv "
    ".html .htm .css .xml .json .eml .py .srt .vtt .mp3 .aac .opus .mp4 .mpeg .mpg .mov .webm .zip .tar"
)
_OTHERS = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xlsm": "application/vnd.ms-excel.sheet.macroenabled.12",
    ".odt": f"{_OPEN_OFFICE}.text",
    ".ods": f"{_OPEN_OFFICE}.spreadsheet",
    ".odp": f"{_OPEN_OFFICE}.presentation",
    ".epub": "application/epub+zip",
    ".gz": "application/gzip",
    ".rtf": "application/rtf",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
    ".webp": "image/webp",
    ".jfif": "image/jpeg",
    ".wav": "audio/wav",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".flac": "audio/flac",
    ".md": "text/markdown",
    ".log": "text/plain",
    ".js": "text/javascript",
}
_BINARY = re.compile(
    rf"(image|audio|video|font)/(?!.*(xml|mpegurl)$)|{re.escape(_OFFICE)}|{re.escape(_OPEN_OFFICE)}"
    r"|application/(pdf|msword|g?zip|epub\+zip)$|application/vnd\.ms-(excel|powerpoint)"
)


def plain_name(given: str) -> str:
    """The last part of a path of any system, fit to be shown. A long one keeps its suffix."""
    name = _UNSHOWABLE.sub("_", re.split(r"[/\\]", given)[-1]).strip()
    if len(name) > MAX_NAME_LENGTH:
        suffix = PurePosixPath(name).suffix[:16]
        name = (name[: MAX_NAME_LENGTH - len(suffix)] + suffix).strip()
    return name if name.strip(".") else "file"


def media_type_of(name: str) -> str:
    return _types().get(PurePosixPath(name).suffix.lower(), UNKNOWN_TYPE)


def is_binary(media_type: str) -> bool:
    """Whether it is known not to be text."""
    return _BINARY.match(media_type) is not None


def media_type_given(name: str, declared: str) -> str:
    """For a sender's `Content-Type`, which often says nothing or differs by system. The name goes first."""
    kind = declared.partition(";")[0].strip().lower()
    return kind if (by_name := media_type_of(name)) == UNKNOWN_TYPE and is_media_type(kind) else by_name


def is_media_type(text: str) -> bool:
    return _MEDIA_TYPE.fullmatch(text) is not None


def suffix_of(media_type: str) -> str:
    """The usual suffix, with its dot. Empty if there is none."""
    return next((suffix for suffix, each in _types().items() if each == media_type), "")


@cache
def _types() -> dict[str, str]:
    standard = MimeTypes().types_map[True]  # A new instance has none of the machine's own tables.
    return {suffix: standard[suffix] for suffix in _STANDARD.split()} | _OTHERS
