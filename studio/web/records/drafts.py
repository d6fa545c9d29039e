"""A value as the texts of a form's fields, and back. What is not touched comes back exactly as it was.

A group's draft is an object, and a list's is a list of lines `[at, draft]`: `at` is the item's index in the
first value, or negative for an added line. Every other draft is text, so that the browser rounds no number.
"""

from __future__ import annotations

import json
import math
from decimal import Decimal
from typing import Any

from studio.errors import InputError
from studio.graph.fields import Json
from studio.service.readable import in_words
from studio.service.typed_text import plain_number
from studio.store.codec import plain
from studio.web.forms.text_formats import VALUE
from studio.web.records.shapes import Shape, option_key

Draft = Any
Place = tuple[str | int, ...]  # of a field in a draft: keys, and the `at` of lines

ABSENT: Any = object()
"""The value of a key that a record does not have."""

_HOLDS = {"group": dict, "list": list}


def draft_of(shape: Shape, value: Json = ABSENT) -> Draft:
    if value is ABSENT and shape.required:
        value = {"switch": False, "fixed": next(iter(shape.options), None)}.get(shape.kind, ABSENT)
        value = shape.schema.get("default", value)
    is_empty = value is ABSENT or value is None
    if shape.kind == "group" and (is_empty or isinstance(value, dict)):
        record = {} if is_empty else value
        return {plain(part.name): draft_of(part, record.get(part.name, ABSENT)) for part in shape.parts}
    if shape.kind == "list" and (is_empty or isinstance(value, list)):
        return [[at, draft_of(shape.parts[0], item)] for at, item in enumerate([] if is_empty else value)]
    if is_empty:
        return ""
    if shape.options:
        return option_key(value)
    if shape.kind == "file":
        return plain(in_words(value))
    is_text = isinstance(value, str) and shape.kind not in ("json", *_HOLDS)
    return plain(value if is_text else VALUE.write(value))


def fitted(shape: Shape, draft: Draft, value: Json = ABSENT) -> Draft:
    """A draft that may have been typed for another schema or value, with just the fields of this one."""
    if shape.kind == "group" and isinstance(draft, dict):
        record = value if isinstance(value, dict) else {}
        return {
            plain(part.name): fitted(part, draft.get(plain(part.name)), record.get(part.name, ABSENT))
            for part in shape.parts
        }
    if shape.kind == "list" and isinstance(draft, list):
        pairs = [each for each in draft if isinstance(each, list) and len(each) == 2]
        lines: dict[Any, Draft] = {each[0]: each[1] for each in pairs if type(each[0]) is int}
        return [[at, fitted(shape.parts[0], line, _item(value, at))] for at, line in lines.items()]
    first = draft_of(shape, value)
    is_typed = isinstance(draft, str) and isinstance(first, str) and shape.kind not in ("file", "fixed")
    return draft if is_typed else first


def _item(items: Json, at: int) -> Json:
    return items[at] if isinstance(items, list) and 0 <= at < len(items) else ABSENT


def _is_blank(draft: Draft) -> bool:
    return all(map(_is_blank, draft.values())) if isinstance(draft, dict) else not draft


class Reading:
    """The value of a draft that was made from `first`. With `is_needed`, an empty form is no answer."""

    def __init__(self, shape: Shape, draft: Draft, first: Json, *, is_needed: bool = False) -> None:
        self.errors: dict[Place, str] = {}
        """What cannot be read. Whether the value fits its schema is not checked here."""
        self._places: dict[Place, Place] = {}
        if is_needed and first is None and shape.kind in _HOLDS:
            value = self._filled(shape, draft, ABSENT, (), ())
        else:
            value = self._read(shape, draft, first, (), ())
        self.value: Json = None if value is ABSENT else value
        if is_needed and self.value is None:
            self.errors.setdefault((), "This is required.")

    def place_of(self, path: Place) -> Place:
        """The field that shows this part of the value, or holds it."""
        return next(
            self._places[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self._places
        )

    def _read(self, shape: Shape, draft: Draft, first: Json, place: Place, path: Place) -> Json:
        self._places[path] = place
        is_same = draft == draft_of(shape, first)
        if is_same and (
            first is not ABSENT or not shape.required or (shape.nullable and not _has_default(shape))
        ):
            if isinstance(draft, dict | list) and isinstance(first, dict | list):
                errors = dict(self.errors)
                self._filled(shape, draft, first, place, path)  # for the places of the schema's faults
                self.errors = errors
            return None if first is ABSENT and shape.required else first
        if not isinstance(draft, str):
            if shape.kind == "group" and _is_blank(draft) and (shape.nullable or not shape.required):
                return None if shape.nullable else ABSENT
            if is_same and _has_default(shape):
                return shape.schema["default"]
            return self._filled(shape, draft, first, place, path)
        if draft.strip():
            try:
                return _parsed(shape, draft, first)
            except InputError as error:
                self.errors[place] = str(error)
                return first
        if shape.nullable:
            return None
        if shape.required and shape.kind == "text" and _may_be_empty(shape):
            return draft
        return ABSENT  # if it is required, the schema says so

    def _filled(self, shape: Shape, draft: Draft, first: Json, place: Place, path: Place) -> Json:
        self._places[path] = place
        if shape.kind == "list":
            item, items = shape.parts[0], list[Json]()
            for at, line in draft:
                if (
                    (old := _item(first, at)) is ABSENT
                    and line == draft_of(item)
                    and not _is_whole(item, line)
                ):
                    continue  # added, and left empty
                value = self._read(item, line, old, (*place, at), (*path, len(items)))
                items.append(None if value is ABSENT else value)
            return items
        record = dict(first) if isinstance(first, dict) else {}
        for part in shape.parts:
            key, old = plain(part.name), record.get(part.name, ABSENT)
            record[part.name] = self._read(part, draft[key], old, (*place, key), (*path, part.name))
        return {key: value for key, value in record.items() if value is not ABSENT}


def _has_default(shape: Shape) -> bool:
    return shape.schema.get("default") is not None


def _may_be_empty(shape: Shape) -> bool:
    return shape.schema.get("minLength") == 0 or shape.schema.get("default") == ""


def _is_whole(shape: Shape, draft: Draft) -> bool:
    """Whether a new line shows a value before anything is typed, as one of switches does."""
    if isinstance(draft, dict):
        needed = [part for part in shape.parts if part.required]
        return bool(needed) and all(_is_whole(part, draft[plain(part.name)]) for part in needed)
    return bool(draft)


def _parsed(shape: Shape, text: str, first: Json) -> Json:
    if shape.options:
        for option in shape.options:
            if option_key(option) == text:
                return option
        raise InputError("Choose one of the options.")
    if shape.kind == "text":
        return text
    if shape.kind in ("date", "time", "date-time"):
        return text.strip()
    if shape.kind == "decimal" and "pattern" not in shape.schema and not any(map(str.isdigit, text)):
        return text
    if shape.kind in ("number", "integer", "decimal"):
        return _number(shape, text.strip(), first)
    return VALUE.read(text)


def _number(shape: Shape, text: str, first: Json) -> Json:
    if "," in text:
        example = "1234" if shape.kind == "integer" else "1234 or 12.34"
        raise InputError(f"A comma can be read in two ways. Write it as in {example}.")
    amount = plain_number(text)
    if not math.isfinite(rounded := float(amount)):
        raise InputError("This number is too large.")
    is_whole, is_exact = amount == amount.to_integral_value(), Decimal(json.dumps(rounded)) == amount
    if shape.kind == "decimal" and not (type(first) in (int, float) and is_exact):
        return format(amount, "f")
    if shape.kind == "integer" and not is_whole:
        raise InputError("Give a whole number.")
    if is_whole and (
        shape.kind == "integer" or not is_exact or ("." not in text and type(first) is not float)
    ):
        return int(amount)
    if not is_exact:
        raise InputError("This has more digits than can be stored. Give 15 at most.")
    return rounded
