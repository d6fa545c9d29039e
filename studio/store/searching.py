"""Finding text in a column whatever its case, alike on SQLite and PostgreSQL.

SQLite knows the case of ASCII letters only, and so does PostgreSQL under some locales. So the pattern itself
lists the ways to write each letter.
"""

from __future__ import annotations

import re
from unicodedata import normalize

from sqlalchemy import ColumnElement, and_, func

from studio.store.codec import plain

_LONGEST = 1000  # Both databases refuse a vast pattern, so a longer text must match exactly.
_LETTERS = re.compile(r"[sS]{2}|.", re.DOTALL)
_KIN = (("ss", "SS", "Ss", "sS", "ß", "ẞ"), ("i", "I", "\u0130", "\u0131"), ("\u03c3", "\u03c2", "Σ"))


def contains(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    if len(text) > _LONGEST:
        return func.replace(column, plain(text), "") != column
    letters = [_spellings(letter) for letter in _LETTERS.findall(normalize("NFC", plain(text)))]
    pattern = "".join(f"(?:{'|'.join(map(re.escape, ways))})" for ways in letters)
    # SQLite calls Python for a pattern, so its own LIKE first rules out most rows.
    certain = "".join(ways[0] if "".join(ways).isascii() else "\0" for ways in letters)
    longest = max(certain.split("\0"), key=len)
    return and_(column.icontains(longest, autoescape=True), column.regexp_match(pattern))


def _spellings(letter: str) -> list[str]:
    ways = {letter, letter.lower(), letter.upper(), letter.title(), letter.casefold(), letter.upper().lower()}
    ways.update(*(kin for kin in _KIN if ways.intersection(kin)))
    # macOS may name a file with each accent apart from its letter.
    return sorted({*ways, *(normalize(form, way) for way in ways for form in ("NFC", "NFD"))})
