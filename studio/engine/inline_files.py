"""Files whose bytes lie within a value, as in a `data:` URL, and turning them into stored ones."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import is_
from typing import Any, Protocol
from urllib.parse import unquote_to_bytes

from studio.engine.parts import MEDIA, Part, file_part, kind_of, parts_in
from studio.engine.typed.langchain import is_message_class
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.graph.kinds import LlmNode
from studio.graph.model import Graph
from studio.text.file_names import suffix_of

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?((?:;[^;,\s]+)*),", re.IGNORECASE)


class Saver(Protocol):
    def save(self, data: bytes, name: str, media_type: str | None) -> FileValue: ...


@dataclass(frozen=True)
class Inline:
    data: bytes = field(repr=False)
    media_type: str | None
    name: str | None = None

    def stored(self, files: Saver) -> FileValue:
        kind = self.media_type or ""
        stem = "image" if kind.startswith("image/") else "file"
        return files.save(self.data, self.name or stem + suffix_of(kind), self.media_type)


def from_base64(text: str, media_type: str | None, name: str | None = None) -> Inline:
    """Raises `ValueError` if it is not base64."""
    text = "".join(text.strip().splitlines()).rstrip("=").replace("-", "+").replace("_", "/")
    try:
        return Inline(b64decode(text + "=" * (-len(text) % 4), validate=True), media_type, name)
    except ValueError:
        raise ValueError("its base64 is damaged") from None


def from_data_url(url: str, name: str | None = None) -> Inline | None:
    if (head := _DATA_URL.match(url)) is None:
        return None
    body, media_type = unquote_to_bytes(url[head.end() :]), head[1] and head[1].lower()
    if head[2].lower().endswith(";base64"):
        return from_base64(body.decode("latin-1"), media_type, name)
    return Inline(body, media_type, name)


def fields_of(part: Part) -> dict[str, Json]:
    """A part's fields, without the objects that each library nests them in."""
    fields = dict(part)
    for key in ("image_url", "file", "source", "extras", "metadata"):
        if isinstance(inner := part.get(key), Mapping):
            fields = {**inner, **fields}
            del fields[key]
    return fields


def address_in(part: Part) -> str | None:
    fields = fields_of(part)
    given = (fields.get(key) for key in ("url", "image_url", "file_url"))
    return next((address for address in given if isinstance(address, str)), None)


def inline_in(part: Json) -> Inline | None:
    """The bytes that a part holds. Raises `ValueError` if they are damaged."""
    if kind_of(part) not in MEDIA:
        return None
    fields = fields_of(part)
    name, media_type = (
        _text(fields, "filename", "title"),
        _text(fields, "mime_type", "mimeType", "media_type"),
    )
    if address := address_in(part):
        return from_data_url(address, name)
    if (data := _text(fields, "file_data", "base64", "data")) is None:
        return None
    if "text" in (fields.get("source_type"), kind_of(part.get("source"))):
        return Inline(data.encode(), "text/plain", name)
    return from_data_url(data, name) or from_base64(data, media_type, name)


def _text(fields: Mapping[str, Json], *keys: str) -> str | None:
    return next((value for key in keys if isinstance(value := fields.get(key), str)), None)


def with_stored_files(
    update: Mapping[str, Any], conversations: Iterable[str], files: Saver
) -> Mapping[str, Any]:
    """The update, with the bytes in these channels' messages put in the store, and so not in the journal."""
    return {**update, **{name: _stored(update[name], files) for name in conversations if name in update}}


def conversations_of(graph: Graph) -> set[str]:
    """The channels that `llm` nodes read. Any other may be for a library that knows only its own parts."""
    return {node.messages for node in graph.nodes.values() if isinstance(node, LlmNode) and node.messages}


def _stored(value: Any, files: Saver) -> Any:
    """A message or a list of them. It is the very same object unless it held bytes."""
    if isinstance(value, list | tuple):
        messages = [_stored(item, files) for item in value]
        return value if all(map(is_, messages, value)) else messages
    is_object = is_message_class(type(value))
    content = value.content if is_object else value.get("content") if isinstance(value, Mapping) else None
    if not isinstance(content, list) or parts_in(content) is None:
        return value
    try:
        parts = [stored_part(part, files) for part in content]
    except ValueError:  # the node that reads it says what is wrong
        return value
    if all(map(is_, parts, content)):
        return value
    return value.model_copy(update={"content": parts}) if is_object else {**value, "content": parts}


def stored_part(part: Json, files: Saver) -> Json:
    """The part, with any bytes in it put in the store."""
    if (inline := inline_in(part)) is None:
        return part
    detail = _text(fields_of(part), "detail")
    return file_part(inline.stored(files)) | ({"detail": detail} if detail else {})
