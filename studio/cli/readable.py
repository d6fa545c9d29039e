"""A value as lines for a person: labels and values, small tables, and files by their names."""

from __future__ import annotations

import textwrap

from rich.cells import cell_len
from rich.filesize import decimal

from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.service.readable import columns_of, in_words, is_figure, is_simple

_WIDEST_TABLE = 100


def in_lines(value: Json) -> str:
    """All of the value. Keys stay as they are, since they are typed to edit it."""
    if is_file(value):
        return f"{value['name']} ({value['media_type']}, {decimal(value['size'])})"
    if is_simple(value):
        return in_words(value)
    if isinstance(value, dict):
        return "\n".join(_entry(key, item) for key, item in value.items())
    return _table(value) or "\n".join("- " + in_lines(item).replace("\n", "\n  ") for item in value)


def _entry(key: str, value: Json) -> str:
    text = in_lines(value)
    return (
        f"{key}: {text}"
        if is_simple(value) and "\n" not in text
        else f"{key}:\n{textwrap.indent(text, '  ')}"
    )


def _table(items: list[Json]) -> str:
    """Empty if the items do not fit one."""
    columns = []
    for key in columns_of(items):
        values = [item.get(key) for item in items]
        cells = [key, *("" if each is None else in_words(each) for each in values)]
        if any("\n" in cell for cell in cells):
            return ""
        width, is_right = max(map(cell_len, cells)), all(each is None or is_figure(each) for each in values)
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append(
            [gap + cell if is_right else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
        )
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join(lines) if all(cell_len(line) <= _WIDEST_TABLE for line in lines) else ""
