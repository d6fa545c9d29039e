"""Converting between one declared type's values and the JSON that is stored."""

from __future__ import annotations

import json
from collections.abc import Mapping, MutableSequence, Sequence
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from studio.engine.typed.hints import message_classes, name_of, readable
from studio.engine.typed.langchain import from_langchain, is_message_class
from studio.engine.typed.loans import Loans
from studio.engine.values import FrozenDict, FrozenList, Unstorable, a_value_like, freeze
from studio.graph.fields import Json

_CONFIG = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
_PLAIN = (str, int, float, bool, type(None))


class Codec:
    """`marks` are pydantic's constraints and validators. What does not fit raises `Unstorable`.

    Where a method takes `lost`, it adds each object that will not read back as it was written.
    """

    def __init__(self, hint: Any, marks: Sequence[object] = (), optional: bool = False) -> None:
        self.name, self.optional = name_of(hint), optional
        self.is_message = bool(message_classes(hint))
        marks = () if self.is_message else marks
        each: Any = Annotated[readable(hint), *marks] if marks else readable(hint)
        self._adapter: TypeAdapter[list[Any]] = TypeAdapter(list[each], config=_CONFIG)
        self._adapter.rebuild()
        self.as_is = hint if hint in _PLAIN and not marks else None  # its values need no converting
        self.unconstrained: Codec = Codec(hint) if marks else self
        is_list = (get_origin(hint) or hint) in (list, Sequence, MutableSequence)
        self.item = Codec(next(iter(get_args(hint)), Any)) if is_list and not marks else None
        self.loans = Loans(self.item.decode_all) if self.item else None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def decode(self, stored: Json, strict: bool | None = None) -> Any:
        return stored if type(stored) is self.as_is else self.decode_all([stored], strict)[0]

    def decode_all(self, stored: Sequence[Json], strict: bool | None = None) -> list[Any]:
        try:
            return self._adapter.validate_json(json.dumps(stored), strict=strict, by_name=True)
        except ValidationError as error:
            raise self._misfit(error) from None

    def encode(self, value: Any, lost: list[object], old: Json = None) -> Json:
        """Items that are those of `old`, the stored value, are taken as they are."""
        if type(value) is self.as_is or (value is None and self.optional):
            return freeze(value)
        if self.item is None or not isinstance(value, list | tuple):
            return self.encode_all([value], lost)[0]
        known = set(map(id, old)) if type(old) is FrozenList and len(value) > 2 else set()
        made = iter(self.item.encode_all([item for item in value if id(item) not in known], lost))
        return freeze([item if id(item) in known else next(made) for item in value])

    def encode_all(self, values: list[Any], lost: list[object]) -> Json:
        try:
            valid = self._adapter.validate_python(values, by_name=True)
        except ValidationError as error:
            try:  # a strict type takes from JSON what it does not from Python, such as a date as text
                valid = self.decode_all(freeze(values))
            except Unstorable:
                raise self._misfit(error) from None
        stored = freeze(self._dumped(valid))
        note_losses(valid, self.decode_all(stored), lost)
        return stored

    def wanted_as_objects(self, value: Any) -> list[object]:
        """The parts of a value that stand where its type has a dict or a list, but are neither."""
        try:
            self._adapter.validate_python([value], by_name=True)
        except ValidationError as error:
            return [each["input"] for each in error.errors() if each["type"] in ("dict_type", "list_type")]
        return []

    def _dumped(self, values: list[Any]) -> Json:
        try:
            return self._adapter.dump_python(
                values, mode="json", by_alias=False, round_trip=True, warnings=False
            )
        except (ValueError, TypeError) as error:
            raise Unstorable("a value that has no JSON form", f"{error}.") from None

    def fingerprint(self, value: object) -> bytes | None:
        try:
            return self._adapter.dump_json([value], round_trip=True, warnings=False)
        except PydanticSerializationError:
            return None

    def _misfit(self, error: ValidationError) -> Unstorable:
        reasons = []
        for each in error.errors()[:3]:
            place = ".".join(str(part) for part in each["loc"][1:] if "function-" not in str(part))
            why = each["msg"].removeprefix("Value error, ").splitlines()[0].rstrip(".")
            given = "" if each["type"] == "missing" else f" (given {each['input']!r:.60})"
            reasons.append(f"{place}: {why}{given}." if place else f"{why[:1].upper()}{why[1:]}{given}.")
        return Unstorable(f"a value that does not fit {self.name}", " ".join(dict.fromkeys(reasons)))


def as_json(value: Any) -> Json:
    try:
        return freeze(plain(value))
    except RecursionError:
        return freeze(value)  # which says that it contains itself


def plain(value: Any) -> Any:
    """A value for which no type is declared, with each object in the JSON form of its own class."""
    if type(value) in _PLAIN or isinstance(value, FrozenList | FrozenDict):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if is_message_class(type(value)):
        return from_langchain(value)
    try:
        return to_jsonable_python(value, by_alias=False, round_trip=True, bytes_mode="base64")
    except PydanticSerializationError:
        return value  # for `freeze` to refuse


def note_losses(written: Any, read: Any, lost: list[object]) -> None:
    if type(written) in _PLAIN and written == read:
        return
    if isinstance(written, list | tuple) and isinstance(read, list | tuple) and len(written) == len(read):
        pairs = list(zip(written, read, strict=True))
    elif isinstance(written, Mapping) and isinstance(read, Mapping) and len(written) == len(read):
        pairs = list(zip(written.values(), read.values(), strict=True))
    elif type(written) is type(read) and is_message_class(type(written)):
        pairs = []
    elif type(written) is type(read) and (names := field_names(type(written))):
        pairs = [(getattr(written, name, None), getattr(read, name, None)) for name in names]
    elif hasattr(written, "get_secret_value"):
        raise Unstorable(a_value_like(written), "It would be stored as stars: keep secrets in .env.")
    else:
        pairs = []
        if type(written) is not type(read) or written != read:
            lost.append(written)
    for pair in pairs:
        note_losses(*pair, lost)


def field_names(kind: type) -> list[str]:
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    return [field.name for field in fields(kind)] if is_dataclass(kind) else []
