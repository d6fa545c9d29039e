"""What a file is. Its bytes decide, since names are often wrong."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import Literal, TypeAlias

from studio.documents.errors import DamagedFile, EmptyFile, UnsupportedFile

Format: TypeAlias = Literal["pdf", "image", "heic", "office", "html", "other"]

_SIGNATURES: dict[Format, bytes] = {
    "pdf": rb"(\xef\xbb\xbf)?\s*%PDF-",
    "image": rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM....\0{4}|....ftypavi[fs]",
    "heic": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "office": rb"PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf",
    "html": rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|table)[\s>]",
}
_SUFFIXES: dict[Format, str] = {
    "pdf": ".pdf",
    "image": ".jpg .jpeg .png .gif .webp .tif .tiff .bmp .avif .heic .heif",
    "office": ".doc .docx .docm .ppt .pptx .pptm .ppsx .xls .xlsx .xlsm .xlsb .odt .ods .odp .rtf .epub",
    "html": ".html .htm .xhtml",
}
NOUNS: dict[Format, str] = {
    "pdf": "a PDF",
    "image": "an image",
    "heic": "an image",
    "office": "an Office file",
    "html": "a web page",
    "other": "something else",
}


def named_format(name: str) -> Format:
    suffix = PurePath(name).suffix.lower()
    return next((format for format, suffixes in _SUFFIXES.items() if suffix in suffixes.split()), "other")


def format_of(data: bytes, name: str) -> Format:
    if not data:
        raise EmptyFile(f"{name} is empty: it has 0 bytes. Save or download it again.")
    start = data[:1024]
    for format, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return format
    return "pdf" if named_format(name) == "pdf" and b"%PDF-" in start else "other"  # it may have a preamble


def mislabelled(name: str, found: Format) -> DamagedFile:
    return DamagedFile(
        f"{name} is not {NOUNS[named_format(name)]}, as its name says, but {NOUNS[found]}. "
        "Save or download it again, or correct its name."
    )


def drawable(data: bytes, name: str) -> Literal["pdf", "image"]:
    match found := format_of(data, name):
        case "pdf" | "image":
            return found
        case "heic":
            raise UnsupportedFile(f"{name} is a HEIC photo, which cannot be read. Export it as a JPEG.")
    if named_format(name) in ("pdf", "image"):
        raise mislabelled(name, found)
    raise UnsupportedFile(
        f"{name} is not a PDF, or an image in JPEG, PNG, GIF, WebP, TIFF, BMP or AVIF. "
        "Save it as one of those."
    )
