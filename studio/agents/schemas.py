"""Structured replies: the schema that is sent, and the check of what comes back."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from studio.agents.exchange import Message
from studio.agents.messages import read_json
from studio.engine.failures import DetailedError, clipped
from studio.engine.values import thaw
from studio.errors import AgentError
from studio.graph import record_schemas
from studio.graph.fields import Json
from studio.graph.python.references import import_function

# Each takes all that it can, so a reply that offers two values is not read as one of them.
_WHOLE = re.compile(r"(.*)", re.DOTALL)
_FENCED = re.compile(r"```(?:json[5c]?)?(.*)```", re.DOTALL | re.IGNORECASE)
_INTRODUCED = re.compile(r"(?:^|:) *([\[{].*[\]}])", re.DOTALL | re.MULTILINE)


def json_text(text: str) -> str:
    """The JSON in a reply, without the fence or the sentences that small models put around it."""
    for pattern in (_WHOLE, _FENCED, _INTRODUCED):
        if found := pattern.search(text):
            with suppress(ValueError):
                read_json(found[1])
                return found[1]
    return text


class InvalidReply(DetailedError):
    """A structured reply does not fit its schema. `call` tells its conversation from the node's others."""

    def __init__(self, fault: str, text: str, call: str) -> None:
        message = f"The reply {fault}: {_excerpt(text)}"
        super().__init__(message, reply={"call": call, "text": clipped(text), "fault": fault})


def correction(failure: Mapping[str, Json] | None, call: str) -> list[Message]:
    """The messages that show a model its mistake, if the attempt before failed by this call's reply."""
    reply = (failure or {}).get("reply")
    if reply is None or reply["call"] != call:
        return []
    said = [{"role": "assistant", "content": reply["text"]}] if reply["text"].strip() else []
    advice = f"Your reply {reply['fault']}. Answer again, with only JSON that fits the schema."
    return [*said, {"role": "user", "content": advice}]


class ReplySchema:
    """A reply's schema, made from a JSON Schema, a class that pydantic can validate, or its reference.

    `record` is what the reply's channel takes, which must be met as well, formats included.
    """

    def __init__(self, source: Any, folder: Path, record: dict[str, Json] | None = None) -> None:
        self._record = record
        if isinstance(source, str):
            source = import_function(source, folder)
        self._adapter: TypeAdapter[Any] | None = None
        if isinstance(source, dict):
            self.json_schema: dict[str, Json] = thaw(source)
            self._validator = _validator(self.json_schema)
            return
        try:
            self._adapter = TypeAdapter(source)
            self.json_schema = self._adapter.json_schema()
        except PydanticUserError as error:
            raise AgentError(
                f"The schema must be a JSON Schema or a pydantic class: {error.message}"
            ) from None

    def read(self, text: str, call: str) -> Json:
        """The reply as a JSON value."""
        body = json_text(text)
        try:
            data = read_json(body)
        except ValueError:
            if (self._record or {}).get("type") != "string":
                raise InvalidReply("is not the JSON that its schema asks for", text, call) from None
            data = text.strip()  # text needs no quotes
            body = json.dumps(data)
        if self._adapter is None:
            faults = self._faults(data)
        else:
            try:
                reply, faults = self._adapter.validate_json(body), ""
                data = self._adapter.dump_python(reply, mode="json", by_alias=True)
            except ValidationError as error:
                faults = describe(error)
        if not faults and self._record is not None:
            found = record_schemas.faults(self._record, data)[:5]
            faults = "; ".join(_at(fault.path, fault.message.removesuffix(".")) for fault in found)
        if faults:
            raise InvalidReply(f"does not fit its schema ({faults})", text, call)
        return data

    def _faults(self, data: Json) -> str:
        from referencing.exceptions import Unresolvable

        try:
            errors = list(self._validator.iter_errors(data))
        except Unresolvable as error:
            raise AgentError(f'The schema refers to "{error.ref}", which is not within it.') from None
        return "; ".join(_at(error.absolute_path, error.message[:200]) for error in errors[:5])


def _validator(schema: dict[str, Json]) -> Any:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise AgentError(f"The schema is not valid JSON Schema ({_at(error.path, error.message)}).") from None
    return kind(schema, registry=Registry())  # With the default registry, a `$ref` would be downloaded.


def describe(error: ValidationError) -> str:
    return "; ".join(_at(fault["loc"], fault["msg"]) for fault in error.errors()[:5])


def _at(path: Any, message: str) -> str:
    return f"{'.'.join(map(str, path))}: {message}" if path else message


def _excerpt(text: str) -> str:
    return f'"{text[:200]}{"…" if len(text) > 200 else ""}"'
