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
_PAYLOADS = {"image_url", "file_id", "file_data", "file_url", "source_type", "base64"}
_LINK = {"type", "url", "mime_type", "id", "extras"}  # the keys of LangChain's part for an address


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def file_part(file: FileValue) -> Part:
    return {"type": "file", "file": file}


def parts_in(content: Json) -> list[Part] | None:
    """The parts as they were written, or `None` if the content is text or other data."""
    items: list[Json] = content if isinstance(content, list) else [content]
    objects = [item for item in items if not isinstance(item, str)]
    is_all_text = items is content and objects and all(map(_is_text, objects))
    if not (is_all_text or any(map(_is_media, objects))):
        return None
    return [
        text_part(item) if isinstance(item, str) else file_part(item) if is_file(item) else item
        for item in items
    ]


def _is_text(item: Json) -> bool:
    return kind_of(item) in SILENT or (kind_of(item) in TEXT and isinstance(item.get("text"), str))


def _is_media(item: Json) -> bool:
    """Data may have a `type` too, as in a listing of files or a search's results."""
    if not isinstance(kind := kind_of(item), str):
        return is_file(item)
    if kind not in (*MEDIA, "audio", "video", "text-plain"):
        return kind in item and kind.endswith(("_url", "_audio", "_video"))
    is_link = item.keys() <= _LINK and str(item.get("url")).startswith(("http", "data:"))
    return (
        (is_link and kind in ("image", "file"))
        or not _PAYLOADS.isdisjoint(item)
        or any(isinstance(item.get(key), Mapping) for key in ("file", "source"))
        or ("data" in item and ("mime_type" in item or "mimeType" in item))
    )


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
