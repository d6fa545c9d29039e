"""Totals and notes among a table's rows. One is left out only beyond doubt, and either way it is reported."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from studio.service.batch.numbers import MARKS, readings_of
from studio.service.batch.records import Record
from studio.text.wording import numbered, quoted

_TOTAL = re.compile(
    r"\W*((grand|sub|sous)\W?)?(totals?|totale|totaal|totalt|total général|sum|summa|suma|somme|razem|итого"
    r"|(gesamt|zwischen)?summe|gesamt|合计|总计|合計)\W*",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[*#†]+\s*\w|(notes?|sources?|n\.?b\.?|remarks?|hinweis|quelle|remarque|nota|fuente)\s*:"
    r"|(exported|generated|printed|prepared|created|downloaded|last updated)( (on|by|at|from)\b|:)",
    re.IGNORECASE,
)


def without_footers(records: Sequence[Record], width: int) -> tuple[list[Record], list[str]]:
    """The records that are rows, and a warning for each kind of line that is not or may not be one."""
    end = len(records)
    while width > 1 and end and records[end - 1].filled == 1 and not _is_summed(records[end - 1]):
        end -= 1
    body, tail = list(records[:end]), records[end:]
    totals = [record for record in body if _is_summed(record)]
    if body and _is_labelled(body[-1]) and not _is_summed(body[-1]) and _adds_up(body[-1], body[:-1]):
        totals.append(body[-1])
    # Where rows of one cell occur, one more at the end is nothing special.
    is_full = bool(body) and all(record.filled > 1 or record.is_banner for record in body)
    apart = _set_apart(body, tail)
    notes = [each for each in tail if each.is_banner or (is_full and each.line in apart and _is_note(each))]
    gone = {record.line for record in (*totals, *notes)}
    kept = [record for record in records if record.line not in gone]
    warnings = [
        *_told(totals, "Left out as a total"),
        *_told(notes, "Left out as a note below the rows"),
        *_told(
            [each for each in kept if width > 1 and _is_labelled(each)], "Read as a row, but may be a total"
        ),
        *_told([each for each in kept if is_full and each.line in apart], "Read as a row, but may be a note"),
    ]
    return kept, warnings


def _set_apart(body: Sequence[Record], tail: Sequence[Record]) -> set[int]:
    """The lines of the tail that follow a total or an empty line, or that lack even the delimiters."""
    for above, record in pairwise([*body[-1:], *tail]):
        lines = 1 + sum(cell.count("\n") for cell in above.cells)
        if record.line > above.line + lines or _is_labelled(above) or _is_summed(above):
            return {each.line for each in tail if each.line >= record.line}
    return {record.line for record in tail if len(record.cells) == 1 and _is_note(record)}


def _words(record: Record) -> list[str]:
    return [cell.strip() for cell in record.cells if cell.strip(" -") and not readings_of(cell)]


def _is_note(record: Record) -> bool:
    return bool(_NOTE.match("".join(record.cells).strip()))


def _is_labelled(record: Record) -> bool:
    return any(map(_TOTAL.fullmatch, record.cells)) and len(_words(record)) == 1


def _is_summed(record: Record) -> bool:
    return record.is_sum and len(_words(record)) <= 1


def _adds_up(total: Record, above: Sequence[Record]) -> bool:
    """Whether one of its numbers is the sum of two or more above it, give or take their rounding."""
    for place, cell in enumerate(total.cells):
        if not (stated := readings_of(cell)):
            continue
        column = [readings_of(record.cell(place)) for record in above if not _is_summed(record)]
        for mark in MARKS.values():
            parts = [each[mark] for each in column if each.get(mark)]
            if mark in stated and len(parts) > 1:
                digits = stated[mark].as_tuple().exponent
                slack = Decimal("0.01") if isinstance(digits, int) and digits < -1 else 0
                if abs(sum(parts) - stated[mark]) <= slack:
                    return True
    return False


def _told(records: Sequence[Record], what: str) -> list[str]:
    if not records:
        return []
    label = next(iter(_words(records[0])), "")
    where = numbered("line", [record.line for record in records])
    return [f"{what}: {where}{f' ({quoted(label)})' if label else ''}."]
