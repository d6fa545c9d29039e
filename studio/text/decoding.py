"""Turning a file's bytes into text, and back in the same encoding.

Graphs and code must be Unicode, since a wrong guess would be saved back. Only a data file's encoding is
guessed, and a guess is always reported.
"""

from __future__ import annotations

import codecs
import json
import re
from dataclasses import dataclass

from studio.errors import GraphError, InputError, Problem
from studio.text.wording import quoted

# With more candidates than these, chardet misreads short Western files.
_GUESSED = ("cp1252", "gb18030", "cp949", "cp932", "big5")
_LEAST_CONFIDENCE = 0.05  # a lone Western word such as GRÖßE passes for Chinese, at up to 0.02
_ADVICE = "name its encoding, as in --encoding cp1250"

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BINARY = re.compile(r"[\x01-\x08]|([^\0]\0){4}")
# Almost any bytes fit Windows-1252. These belong to damaged UTF-8, to UTF-16 or to a binary file.
_NOT_WESTERN = re.compile(rb"[\xc2\xc3\xc5\xd0\xd1][\x80-\xbf]|\xe2[\x80-\x84][\x80-\xbf]|\0")


@dataclass(frozen=True)
class Encoding:
    """How a file was saved, so that it can be saved that way again."""

    codec: str = "utf-8"
    mark: str = ""  # the byte-order mark, unless the codec writes it
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        text = text.replace("\n", self.newline)
        try:
            return (self.mark + text).encode(self.codec)
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace")


@dataclass(frozen=True)
class Decoded:
    text: str
    note: str | None  # for the user, if the encoding was guessed or is not the one they named


def decode(content: bytes, file: str | None = None, codec: str | None = None) -> tuple[str, Encoding]:
    """A file's text, with `\\n` for each line break. Without a `codec`, it must be UTF-8, 16 or 32."""
    codec = codec or json.detect_encoding(content)  # by the first four bytes, as YAML specifies too
    if codec in ("utf-16", "utf-32"):  # which would be saved in this machine's byte order
        codec += "-be" if content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    try:
        text = content.decode(codec)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(codec, "replace").count("\n") + 1
        message = f"The file is not valid {codec.removesuffix('-sig').upper()} text. Save it as UTF-8."
        raise GraphError(Problem(message, file=file, line=line)) from None
    encoding = Encoding(codec, "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff\x1a"), encoding


def decode_data(content: bytes, name: str, encoding: str | None = None) -> Decoded:
    """A data file's text. One that is not Unicode is read in `encoding` or, without that, by a guess."""
    if content.startswith(WORKBOOKS):
        raise InputError(f"{name} is a workbook, a document or an archive. Save it as CSV or as plain text.")
    named = None if encoding is None else _codec_named(encoding)
    try:
        text, note = _decode_data(content, name, named)
    except (GraphError, UnicodeError) as error:
        advice = "give --encoding another name" if named else _ADVICE
        raise InputError(f"{str(error).removesuffix('.')}, or {advice}.") from None
    if "\0" in text and _BINARY.search(text):
        raise InputError(f"{name} is not a text file.")
    return Decoded(text.replace("\0", ""), note)  # fixed-width exports pad with them


def _decode_data(content: bytes, name: str, named: str | None) -> tuple[str, str | None]:
    if named and content.isascii():  # ISO-2022, or Cyrillic in UTF-16, would pass for UTF-8
        return decode(content, name, named)[0], None
    try:
        text, found = decode(content, name)
    except GraphError:
        if json.detect_encoding(content) != "utf-8":  # it starts as Unicode, so it is damaged
            raise
        if named:
            return decode(content, name, named)[0], None
        if (codec := _guess(content)) == "cp1252" and _NOT_WESTERN.search(content):
            raise
        text, shown = decode(content, name, codec)[0], codec.upper().replace("CP1252", "Windows-1252")
        return text, (
            f"{name} is not UTF-8, so it was read as {shown}, which gives {_sample(text)}. "
            f"If that is wrong, {_ADVICE}."
        )
    if named and not found.codec.startswith(named):
        return (
            text,
            f"{name} is valid {found.codec.removesuffix('-sig').upper()}, so --encoding was not used.",
        )
    return text, None


def _guess(content: bytes) -> str:
    import chardet  # only here, since it takes 0.2 s to load

    found = chardet.detect(content, include_encodings=_GUESSED, max_bytes=len(content), compat_names=False)
    return (found["confidence"] > _LEAST_CONFIDENCE and found["encoding"]) or "cp1252"


def _codec_named(encoding: str) -> str:
    try:
        "a".encode(encoding, "replace")  # refuses codecs that are not for text, such as base64
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {quoted(encoding)} is not a known encoding. Give a name such as cp1252 (Western), "
            "cp1250 (Central European), cp1251 (Cyrillic), cp1254 (Turkish) or mac-roman."
        ) from None
    return codecs.lookup(encoding).name


def _sample(text: str) -> str:
    """The first value that depends on the encoding, quoted, with its line."""
    at = next(re.finditer(r"[^\x00-\x7f]|$", text)).start()
    before = re.split(r'[\n\t,;|"]', text[max(at - 15, 0) : at])[-1]
    after = re.split(r'[\n\t,;|"]', text[at : at + 25])[0]
    line = text.count("\n", 0, at) + 1
    return f"{quoted((before + after).strip())} on line {line}"


def unfenced(text: str) -> str:
    """Remove the Markdown fence around data that was copied from a chat. Lines keep their numbers."""
    fenced = re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, re.DOTALL)
    return "\n" * text[: text.index("`")].count("\n") + fenced[1] if fenced else text
