"""A file of rows as it was parsed, before its cells are converted to the channels' types."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from studio.graph.fields import Json


class Cell(NamedTuple):
    """What a workbook knows of a cell, besides its text."""

    kind: Literal["number", "code", "boolean", "date", "fault"]  # a code is a number shown as in 007
    value: Json = None  # of a fault, what is wrong
    doubt: str | None = None  # why its text cannot be trusted, though it serves as an amount


@dataclass(frozen=True)
class Line:
    number: int  # where it starts in the file
    cells: dict[str, Json]
    problem: str | None = None  # why it cannot be read
    typed: dict[str, Cell] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    columns: list[str]
    lines: list[Line]
    delimiter: str | None  # none in JSON, whose cells have types of their own
    header_line: int | None = None  # set only if something stands above the header
    warnings: list[str] = field(default_factory=list)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)


def normalized(name: str) -> str:
    """A column's name without case or separators, so that `Max Words` and `maxWords` match `max_words`."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())
