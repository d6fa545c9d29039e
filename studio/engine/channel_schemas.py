"""Checking a channel's value against its schema, and against its class where that has been imported."""

from __future__ import annotations

import json
from itertools import islice
from operator import is_

from pydantic import ValidationError

from studio.errors import GraphError, StateError
from studio.graph.channels import Channel, adapter_of
from studio.graph.fields import Json
from studio.graph.record_faults import Fault, subject_of
from studio.graph.record_schemas import prepared

_MOST_TOLD = 5
# A list whose schema has only these keywords fits if each of its items does.
_ITEMWISE = frozenset({"type", "items", "title", "description", "$defs", "definitions"})


class Misfit(StateError):
    """A value does not fit its channel's schema."""


class ChannelSchema:
    def __init__(self, name: str, channel: Channel, schema: dict[str, Json]) -> None:
        self._name, self._schema, self._class = name, schema, channel.schema_class

    def check(self, who: str, value: Json, old: Json = None) -> None:
        """Raises `Misfit`. Null is no value, and always fits. What is kept of `old` is not checked again."""
        if value is None:
            return
        try:
            faults = self._faults(value, old) or self._faults_by_class(value)
        except GraphError as error:
            raise Misfit(f'{who} cannot write to channel "{self._name}". {error}') from None
        if faults:
            told = " ".join(map(str, faults[:_MOST_TOLD])) + " There is more." * (len(faults) > _MOST_TOLD)
            raise Misfit(f'{who} gave channel "{self._name}" a value that does not fit its schema. {told}')

    def _faults(self, value: Json, old: Json) -> list[Fault]:
        schema = prepared(self._schema)
        has_grown = isinstance(old, list) and isinstance(value, list) and len(value) >= len(old)
        only_adds = has_grown and self._schema.keys() <= _ITEMWISE and all(map(is_, old, value))
        if only_adds and next(schema.faults(value[len(old) :]), None) is None:
            return []
        return list(dict.fromkeys(islice(schema.faults(value, self._name), 10 * _MOST_TOLD)))

    def _faults_by_class(self, value: Json) -> list[Fault]:
        if self._class is None:
            return []
        try:
            adapter_of(self._class).validate_json(json.dumps(value))
        except ValidationError as error:
            return [self._fault(each["loc"], each["msg"]) for each in error.errors()]
        except Exception as error:  # a validator's own
            return [Fault((), f"Its class raised {type(error).__name__}: {error}")]
        return []

    def _fault(self, path: tuple[str | int, ...], message: str) -> Fault:
        why = message.removeprefix("Value error, ").removesuffix(".")
        return Fault(path, f"{subject_of(path, self._name)}: {why}.")
