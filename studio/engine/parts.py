"""A message's content as a list of parts, in our form or in OpenAI's, Anthropic's or LangChain's.

Ours are `{type: text, text}`, `{type: file, file}` and, for an image on the web, OpenAI's `image_url`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

from studio.graph.fields import Json
from studio.graph.file_values import FileValue, is_file

Part = dict[str, Json]

TEXT = ("text", "input_text", "output_text", "text-plain")
SILENT = ("thinking", "redacted_thinking", "reasoning", "tool_use", "tool_call")
MEDIA = ("image_url", "input_image", "input_file", "image", "file", "document", "media")
_PAYLOADS = {"image_url", "file", "file_id", "file_data", "file_url", "source", "source_type", "base64"}


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def file_part(file: FileValue) -> Part:
    return {"type": "file", "file": file}


def parts_in(content: Json) -> list[Part] | None:
    """The parts as they were written, or `None` if the content is text or other data."""
    items: list[Json] = (
        content if isinstance(content, list) else [content] if isinstance(content, Mapping) else []
    )
    if not any(map(_is_part, items)):
        return None
    return [
        text_part(item) if isinstance(item, str) else file_part(item) if is_file(item) else item
        for item in items
    ]


def _is_part(item: Json) -> bool:
    """Data may have a `type` too, as in a listing of files."""
    kind = item.get("type") if isinstance(item, Mapping) else None
    if not isinstance(kind, str):
        return is_file(item)
    if kind in TEXT and isinstance(item.get("text"), str):
        return True
    if kind in (*MEDIA, "audio", "video", "text-plain"):
        is_link = "url" in item and item.keys() <= {"type", "url", "mime_type", "id", "extras"}
        return is_link or not _PAYLOADS.isdisjoint(item) or item.keys() >= {"data", "mime_type"}
    return kind in SILENT or (kind in item and kind.endswith(("_url", "_audio", "_video")))


def kind_of(part: Json) -> Json:
    return part.get("type") if isinstance(part, Mapping) else None


def text_of(content: Json) -> str:
    """What a message says, without its files. Data is given as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if (parts := parts_in(content)) is None:
        return json.dumps(content, ensure_ascii=False) if content != [] else ""
    texts = (part.get("text") for part in parts if kind_of(part) in TEXT)
    return "\n\n".join(text for text in texts if isinstance(text, str))


def files_of(content: Json) -> list[FileValue]:
    """The stored files among a message's parts."""
    parts = parts_in(content) or ()
    return [part["file"] for part in parts if kind_of(part) == "file" and is_file(part.get("file"))]
