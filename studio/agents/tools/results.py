"""What a tool gave, as data that a model can read, and no more of it than a model can take."""

from __future__ import annotations

import re
import sys
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from studio.engine.files import Files
from studio.engine.inline_files import Inline, from_data_url, inline_in
from studio.engine.parts import parts_in
from studio.graph.fields import Json

MAX_RESULT = 400_000  # characters: about 100,000 tokens

_LEFT_OUT = "(the rest was left out)"
_WHOLE_URL = re.compile(r"data:[^,\s]+;base64,[\w+/=\r\n-]+")
_SHOWN = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF-": "application/pdf",
}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# Whole values, from polars, Arrow, and NumPy and its like. Their text leaves rows out.
_EXPORTS = ("to_dicts", "to_pylist", "tolist", "to_list", "to_dict")


class UnreadableResult(Exception):
    """The tool did its work, but gave something that holds no data."""


def as_data(result: object) -> Json:
    """The result as JSON, with `Inline` files. A generator or cursor is read only as far as could be sent."""
    return _Reader().read(result)


async def gathered(results: AsyncIterable[object]) -> Json:
    reader = _Reader()
    items: list[Json] = []
    try:
        async for item in results:
            if reader.room < 0:
                return [*items, _LEFT_OUT]
            items.append(reader.read(item))
    finally:
        if close := getattr(results, "aclose", None):
            await close()
    return items


def inlines_in(data: Json) -> Iterator[Inline]:
    if isinstance(data, Inline):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from inlines_in(item)


def with_files_stored(data: Json, files: Files) -> Json:
    if isinstance(data, dict):
        return {key: with_files_stored(item, files) for key, item in data.items()}
    if isinstance(data, list):
        return [with_files_stored(item, files) for item in data]
    return data.stored(files) if isinstance(data, Inline) else data


def _inline(value: Any) -> Inline | None:
    """The file that a value is, if it would otherwise reach the model as base64."""
    with suppress(ValueError):
        if type(value) is str:
            return from_data_url(value) if _WHOLE_URL.fullmatch(value) else None
        if isinstance(value, dict):
            return inline_in(value) if "type" in value and parts_in([value]) else None
        if isinstance(value, bytes | bytearray):
            return next(
                (Inline(bytes(value), it) for start, it in _SHOWN.items() if value.startswith(start)), None
            )
        if type(value).__name__ in ("BinaryContent", "BinaryImage"):  # pydantic-ai's
            return Inline(value.data, value.media_type)
    return value if isinstance(value, Inline) else None


class _Reader:
    def __init__(self) -> None:
        self.room = MAX_RESULT
        self._within: set[int] = set()

    def read(self, value: Any) -> Json:
        if id(value) in self._within:
            return f"(the {type(value).__name__} that holds this)"
        self._within.add(id(value))
        try:
            data = self._read(value)
        finally:
            self._within.remove(id(value))
        self.room -= 2 if isinstance(data, list | dict) else len(str(data)) + 2
        return data

    def _read(self, value: Any) -> Json:
        if value is None or type(value) in (bool, int):
            return value
        if inline := _inline(value):
            return inline
        if type(value) is str:
            return value.encode(errors="replace").decode()  # a file's name may hold half a character
        if type(value).__name__ in ("NaTType", "NAType"):  # pandas' missing values; one passes for a date
            return None
        if isinstance(value, Mapping):
            return {self._key(key): self.read(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset | Iterator):
            return self._items(value)
        return self._by_pydantic(value)

    def _items(self, values: Iterable[object]) -> list[Json]:
        items: list[Json] = []
        for item in values:
            if self.room < 0:
                return [*items, _LEFT_OUT]
            items.append(self.read(item))
        return items

    def _key(self, key: object) -> str:
        text: str = (
            self.read(key) if type(key) is str else next(iter(from_json(to_json({key: 0}, fallback=str))))
        )
        return text

    def _by_pydantic(self, value: object) -> Json:
        failures: list[Exception] = []

        def fallback(unknown: object) -> Json:
            try:
                return self.read(_plainer(unknown))
            except Exception as error:  # which pydantic would wrap in one of its own
                failures.append(error)
                return None

        room = self.room
        text = to_json(value, fallback=fallback, inf_nan_mode="null", bytes_mode="base64").decode()
        if failures:
            raise failures[0]
        data = from_json(text)
        self.room = room - len(text) if isinstance(data, list | dict) else room  # nothing counts twice
        return data


def _plainer(value: Any) -> object:
    """One step from an object of a kind that JSON lacks towards its data."""
    kind = type(value)
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame | pandas.Series):
        return _from_pandas(value, pandas)
    if isinstance(value, Mapping):
        return dict(value)
    if kind.__module__ == "numpy" and hasattr(value, "dtype") and value.dtype.kind in "mM":
        value = value.astype(str)  # or times would become counts of nanoseconds
    for name in _EXPORTS:
        if hasattr(kind, name):
            return getattr(value, name)()
    if hasattr(kind, "_fields") and hasattr(kind, "_mapping"):  # SQLAlchemy's row
        return _row(value._fields, value)
    text = str(value)
    is_telling = not _ADDRESS.search(text)
    if is_telling and any("__str__" in vars(each) for each in kind.__mro__[:-1]):
        return text
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):  # the row of a database driver
        names = list(value.keys())
        return _row(names, value if len(set(names)) < len(names) else [value[name] for name in names])
    if isinstance(value, Iterable):
        return iter(value)
    if (not is_telling or "..." in text) and (attributes := _attributes(value)):
        return attributes
    if is_telling:
        return text
    raise UnreadableResult(
        f"The call was made, but its result holds a {kind.__name__}, which cannot be read as data. "
        "The tool should return text, numbers, lists or dicts."
    )


def _attributes(value: object) -> dict[str, object]:
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    names = [name for name in (*getattr(value, "__dict__", ()), *slots) if not name.startswith("_")]
    return {name: getattr(value, name) for name in names if hasattr(value, name)}


def _row(names: Sequence[object], values: Iterable[object]) -> object:
    """An object, or else pairs: a join may give two columns one name."""
    pairs = list(zip(names, values, strict=True))
    return dict(pairs) if len(set(names)) == len(names) else pairs


def _from_pandas(table: Any, pandas: Any) -> object:
    index = table.index
    is_numbered = index.name is None and index.equals(pandas.RangeIndex(len(index)))
    if isinstance(table, pandas.Series):
        return iter(table) if is_numbered else _row(list(index), table)
    if not is_numbered:
        table = table.reset_index(allow_duplicates=True)
    return (_row(list(table.columns), row) for row in table.itertuples(index=False, name=None))
