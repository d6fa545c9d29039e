"""The words of a PDF's page and the values in its form, with their places. For the child process only."""

from __future__ import annotations

import ctypes
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from math import atan2, degrees
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from studio.documents.layout import BREAK, Piece, arranged

_WORD = re.compile(rf"[^\s{BREAK}]+{BREAK}?")
_CLEANED = str.maketrans(
    {chr(code): None for code in (*range(9), *range(14, 32), 0xFFFF)}
    | {"\xad": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
)


def page_text(page: pdfium.PdfPage) -> tuple[str, bool]:
    """The page's text, and whether its fonts fail to say which letters most of it is."""
    with closing(page.get_textpage()) as letters:
        words = _Words(letters)
        if words.is_vertical():
            text = words.text.replace("\r\n", "\n").replace(BREAK, "-")
        else:
            text = arranged(words, _filled(page, words.placed))
            text += "\n\n" + " ".join(words.aslant).replace(BREAK, "-")
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text.translate(_CLEANED).rstrip(), words.is_unmapped()


class _Words:
    """PDFium's own line ends are not used: it runs a column of 1, 2 and 3 together as 123."""

    def __init__(self, letters: pdfium.PdfTextPage) -> None:
        self._letters, self._box = letters.raw, raw.FS_RECTF()
        count = letters.count_chars()
        self.text: str = letters.get_text_range()
        if len(self.text) != count:  # some are left out of it, so its positions are not those of the boxes
            codes = (raw.FPDFText_GetUnicode(self._letters, at) for at in range(count))
            self.text = "".join(BREAK if code == 2 else chr(min(code, 0x10FFFF)) for code in codes)
        self._spans = [word.span() for word in _WORD.finditer(self.text)]
        self._sample = self._spans[:: len(self._spans) // 25 + 1]
        angles = Counter(self._angle(start) for start, _ in self._sample)
        self._turn = round(max(angles, key=angles.__getitem__, default=0) / 90) % 4 * 90
        self.aslant: list[str] = []  # the words that run another way than most, such as a watermark

    def __iter__(self) -> Iterator[Piece]:
        line = None  # where the last upright word stood, which saves asking for most angles
        for start, end in self._spans:
            first, last = self._letter(start), self._letter(end - 1)
            if first.middle != line and 10 < (self._angle(start) - self._turn) % 360 < 350:
                self.aslant.append(self.text[start:end])
            elif first.is_level_with(last):
                first.text, line = self.text[start:end], first.middle
                first.left, first.right = min(first.left, last.left), max(first.right, last.right)
                yield first
            else:
                yield from self._lines(start, end)

    def _lines(self, start: int, end: int) -> Iterator[Piece]:
        word = self._letter(start)
        for letter in map(self._letter, range(start + 1, end)):
            if word.is_level_with(letter):
                word.text, word.right = word.text + letter.text, max(word.right, letter.right)
            else:
                yield word
                word = letter
        yield word

    def _letter(self, at: int) -> Piece:
        raw.FPDFText_GetLooseCharBox(self._letters, at, self._box)
        return self.placed(self.text[at], self._box)

    def _angle(self, at: int) -> int:
        """Of its baseline, anticlockwise. `FPDFText_GetCharAngle` would take italics for a turn."""
        raw.FPDFText_GetMatrix(self._letters, at, matrix := raw.FS_MATRIX())
        return round(degrees(atan2(matrix.b, matrix.a))) % 360

    def placed(self, text: str, box: Any) -> Piece:
        """With the box turned so that the page's text is upright."""
        left, right, top, bottom = box.left, box.right, -box.top, -box.bottom
        for _ in range(self._turn // 90):
            left, right, top, bottom = -bottom, -top, left, right
        return Piece(text, left, right, (top + bottom) / 2, abs(bottom - top))

    def is_vertical(self) -> bool:
        """Whether it is Chinese or Japanese that is written downwards."""
        pairs = [at for at, end in self._sample if end - at > 1 and self.text[at] > "\u2e7f"]
        stacked = sum(not self._letter(at).is_level_with(self._letter(at + 1)) for at in pairs)
        return stacked > len(self._sample) / 2

    def is_unmapped(self) -> bool:
        unmapped = sum(raw.FPDFText_HasUnicodeMapError(self._letters, at) == 1 for at, _ in self._sample)
        return bool(unmapped > len(self._sample) / 2)


def _filled(page: pdfium.PdfPage, placed: Callable[[str, Any], Piece]) -> Iterator[Piece]:
    """The values of fields, and text that was typed onto the page."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note, box, text = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF(), ""
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FREETEXT:
            text = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        elif raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_WIDGET:
            text = (
                _value(page.formenv, note)
                if page.formenv
                else _string(raw.FPDFAnnot_GetStringValue, note, b"V")
            )
        is_hidden = raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN
        raw.FPDFAnnot_GetRect(note, box)
        raw.FPDFPage_CloseAnnot(note)
        if text.strip() and not is_hidden:
            yield placed(" ".join(text.split()), box)


def _value(form: pdfium.PdfFormEnv, field: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, field)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "[x]" if raw.FPDFAnnot_IsChecked(form, field) else "[ ]"
    chosen = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, field, option)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, field))
        if raw.FPDFAnnot_IsOptionSelected(form, field, option)
    ]
    return ", ".join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, field)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
