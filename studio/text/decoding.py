"""A data file's text, however it was saved. What cannot be told for sure is refused, never garbled."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from studio.errors import GraphError, InputError, NotFound
from studio.text.files import decode

MAX_DATA_BYTES = 200_000_000

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UTF8_LETTER = re.compile(rb"[\xc2\xc3\xc5\xd0\xd1][\x80-\xbf]|\xe2[\x80-\x84][\x80-\xbf]")
_BINARY = re.compile(r"[\x01-\x08]|([^\0]\0){4}")
# What other alphabets, and the Mac's old encoding, look like when they are read as Windows-1252.
_GARBLED = re.compile(r"[À-ÿ]{4}|[^\x00-\x7f]{6}|[a-z][ŽŸŠšˆ‡†‰ƒ§¹³¿][a-z]|[a-z][ŽŸŠ]|\b[ˆ‡ŽŸ][a-z]*[ˆ‡ŽŸ]")


@dataclass(frozen=True)
class Decoded:
    text: str  # with `\n` for each line break
    note: str | None = None  # what it was read as, if that was a guess


def read_data(path: Path) -> bytes:
    """Pipes such as `<(command)` can be read too."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_DATA_BYTES + 1)
    except FileNotFoundError:
        raise NotFound(f"There is no file {path}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    if len(content) > MAX_DATA_BYTES:
        raise InputError(f"{path} is larger than {MAX_DATA_BYTES // 10**6} MB. Split it.")
    return content


def decode_data(content: bytes, name: str, encoding: str | None = None) -> Decoded:
    if encoding is not None:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            raise InputError(f"Cannot read {name} with --encoding {encoding}: {error}.") from None
    if content.startswith(_WORKBOOKS):
        raise InputError(f"{name} is a workbook, a document or an archive. Save it as CSV or as plain text.")
    try:
        decoded = Decoded(decode(content, name)[0])
    except GraphError as error:
        unreadable = InputError(str(error))
        if b"\0" in content or _UTF8_LETTER.search(content):  # damaged, or of two encodings
            raise unreadable from None
        try:
            text = content.decode("cp1252")
        except UnicodeDecodeError:
            raise unreadable from None
        if _GARBLED.search(text):
            raise unreadable from None
        decoded = Decoded(decode(text.encode())[0], f"{name} is not UTF-8, so it was read as Windows-1252.")
    if "\0" in decoded.text and _BINARY.search(decoded.text):
        raise InputError(f"{name} is not a text file.")
    return Decoded(decoded.text.replace("\0", ""), decoded.note)  # fixed-width exports pad with them


def unfenced(text: str) -> str:
    """Without the Markdown fence that data copied from a chat has round it. Its lines keep their numbers."""
    fenced = re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, re.DOTALL)
    return "\n" * text[: text.index("`")].count("\n") + fenced[1] if fenced else text
