"""A file of rows, before anything is known of its types."""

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
    late_header: int | None = None  # the header's line, if anything stands above it


def loosely(name: str) -> str:
    """A column's name without what people vary: `Max Words`, `max-words` and `maxWords` are `max_words`."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())
