"""Calling a reducer that is written in Python."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

from studio.engine.typed.codec import Codec, as_json, note_losses
from studio.engine.typed.copies import Copy
from studio.engine.typed.planning import annotated
from studio.engine.values import FrozenDict, InPlace, Unstorable, freeze, thaw
from studio.graph.fields import Json


class Reducer:
    """Where a method takes `lost`, it adds each object that will not read back as it was written."""

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self._function = function
        self._copy: Callable[[Json], Any] | None = None  # set once it has tried to change its arguments

    def operand(self, value: Any, lost: list[object], old: Json = None) -> Json:
        """A write, as it is stored."""
        return freeze(value)

    def __call__(self, old: Json, new: Json, lost: list[object]) -> Json:
        copier = self._copy
        try:
            if copier is not None:
                return freeze(self._apply(copier(old), copier(new)))
            return freeze(self._apply(old, new) if old is None else self._function(old, new))
        except InPlace:
            if copier is thaw:
                raise
        self._copy = thaw if copier else copy  # a shallow copy shares its items with the stored value
        return self(old, new, lost)

    def _apply(self, old: Any, new: Any) -> Any:
        try:
            return self._function(old, new)
        except (TypeError, AttributeError):
            if old is None:
                with suppress(Exception):
                    # If a write can stand on the left, the first needs nothing to be combined with.
                    self._function(deepcopy(new), deepcopy(new))
                    return new
            raise


class TypedReducer(Reducer):
    """Its second argument is always made from the stored write, since that is all that a join has."""

    def __init__(self, function: Callable[[Any, Any], Any], codec: Codec) -> None:
        super().__init__(function)
        self._codec, self._declared = codec, annotated(function, 1)

    def operand(self, value: Any, lost: list[object], old: Json = None) -> Json:
        stored, changes = as_json(value), list[object]()
        note_losses(value, self._new(stored), changes)
        lost += [each for each in changes if not isinstance(each, str | int | float | list | tuple | dict)]
        return stored

    def __call__(self, old: Json, new: Json, lost: list[object]) -> Json:
        if old is None:
            return self._codec.encode(self._apply(None, self._new(new)), lost)
        own = Copy(self._codec, old)
        result = self._apply(own.value, self._new(new))
        own.changes()
        stored = self._codec.encode(own.with_stored_items(result), lost, old)
        own.release()
        return stored

    def _new(self, stored: Json) -> Any:
        """A write may be of the channel's type, one of its items, or something else, such as a patch."""
        whole = self._codec.unconstrained
        is_word = isinstance(stored, str) and whole.item is not None and whole.item.is_message
        for codec in filter(None, (self._declared, whole, None if is_word else whole.item)):
            with suppress(Unstorable):
                value = codec.decode(stored, strict=True)
                may_be_patch = codec is whole and type(stored) is FrozenDict
                if not may_be_patch or as_json(value).keys() == stored.keys():
                    return value
        return thaw(stored)
