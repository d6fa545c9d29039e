"""A file of rows as it was parsed, before its cells are converted to the channels' types."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from studio.graph.fields import Json


@dataclass(frozen=True)
class Line:
    number: int  # where it starts in the file
    cells: dict[str, Json]
    problem: str | None = None  # why it cannot be read


@dataclass(frozen=True)
class Table:
    columns: list[str]
    lines: list[Line]
    delimiter: str | None  # none in JSON, whose cells have types of their own
    header_line: int | None = None  # set only if something stands above the header


def normalized(name: str) -> str:
    """A column's name without case or separators, so that `Max Words` and `maxWords` match `max_words`."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())
