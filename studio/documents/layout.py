"""Putting a page's words in reading order.

A PDF holds words and their places. Their order in the file is often not the reader's: a template's labels
may all come before its values. So words are set in rows and columns as they look, which also shows whether
an amount stands under Debit or under Credit. Only prose in columns keeps the file's order.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise
from statistics import median
from textwrap import dedent

BREAK = "\ufffe"  # PDFium's mark for a hyphen at the end of a line

_PROSE_WORDS, _PROSE_ROWS = 5, 4
_LEFTWARD = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_WIDEST = 400  # columns


@dataclass(slots=True)
class Piece:
    """Text on one line, and its box. `middle` grows down the page."""

    text: str
    left: float
    right: float
    middle: float
    height: float

    def is_level_with(self, other: Piece) -> bool:
        return abs(self.middle - other.middle) <= min(self.height, other.height) * 0.6


def arranged(words: Iterable[Piece], filled: Iterable[Piece] = ()) -> str:
    """`words` come in the file's order. `filled` is what was typed into a form."""
    phrases = _unbroken(_phrases(words))
    if not (pieces := [*phrases, *filled]):
        return ""
    rows = _rows(sorted(pieces, key=lambda piece: piece.middle))
    if _has_columns_of_prose(rows, phrases):
        return _set(_rows(pieces), None)
    return _set(rows, median((it.right - it.left) / len(it.text) for it in phrases or pieces) or 1)


def _phrases(words: Iterable[Piece]) -> list[Piece]:
    """Join the words that follow each other closely."""
    phrases: list[tuple[Piece, list[Piece]]] = []
    for word in words:
        if phrases and (last := phrases[-1][0]).is_level_with(word):
            gap = max(word.left - last.right, last.left - word.right)
            if -word.height < gap < word.height:
                last.left, last.right = min(last.left, word.left), max(last.right, word.right)
                phrases[-1][1].append(word)
                continue
        phrases.append((replace(word), [word]))
    return [replace(phrase, text=_spoken(its_words)) for phrase, its_words in phrases]


def _spoken(words: list[Piece]) -> str:
    """Hebrew and Arabic words are read from the right, in whatever order the file has them."""
    text = " ".join(word.text for word in words)
    if not (leftward := len(_LEFTWARD.findall(text))):
        return text
    seen = [word.text for word in sorted(words, key=lambda word: word.left)]
    runs = [
        [*run][:: -1 if turns else 1] for turns, run in groupby(seen, lambda it: bool(_LEFTWARD.search(it)))
    ]
    return " ".join(chain(*runs[:: -1 if leftward > sum(map(str.isalpha, text)) / 2 else 1]))


def _unbroken(phrases: list[Piece]) -> list[Piece]:
    """Make whole the words that a line's end divides. A name, a code or an address keeps its hyphen."""
    page = " ".join(phrase.text for phrase in phrases).lower()
    for phrase, following in pairwise(phrases):
        is_next_line = 0 < following.middle - phrase.middle < 2.5 * phrase.height
        if phrase.text.endswith(BREAK) and is_next_line and following.left < phrase.right:
            start = phrase.text[:-1].rpartition(" ")[2]
            end, _, following.text = following.text.partition(" ")
            is_word = re.fullmatch(r"\W*[^\W\d_]+\W*", start + end) and end.islower()
            keeps_hyphen = not is_word or f"{start}-{end}".lower().strip(".,;:()") in page
            phrase.text = phrase.text[:-1] + "-" * keeps_hyphen + end
    return [phrase for phrase in phrases if phrase.text]


def _rows(pieces: list[Piece]) -> list[list[Piece]]:
    rows: list[list[Piece]] = []
    for piece in pieces:
        if rows and rows[-1][0].is_level_with(piece):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def _has_columns_of_prose(rows: list[list[Piece]], phrases: list[Piece]) -> bool:
    """Whether long lines make up most of the page, and some stand side by side."""

    def is_long(piece: Piece) -> bool:
        return piece.text.count(" ") + 1 >= _PROSE_WORDS or (
            len(piece.text) > 15 and piece.text[0] > "\u2e7f"
        )

    side_by_side = sum(sum(map(is_long, row)) > 1 for row in rows)
    return side_by_side >= _PROSE_ROWS and sum(map(is_long, phrases)) > len(phrases) / 2


def _set(rows: list[list[Piece]], letter: float | None) -> str:
    """Given the width of a letter, spaces bring each piece to its column."""
    margin = min(row[0].left for row in rows)
    lines = []
    for above, row in pairwise([rows[0], *rows]):
        if not -row[0].height < row[0].middle - above[0].middle < 1.8 * max(row[0].height, above[0].height):
            lines.append("")
        line = ""
        for piece in row:
            column = min(round((piece.left - margin) / letter), _WIDEST) if letter else 0
            line = (line and line + "  ").ljust(column) + piece.text
        lines.append(line)
    return dedent("\n".join(lines)).strip("\n").replace(BREAK, "-")
