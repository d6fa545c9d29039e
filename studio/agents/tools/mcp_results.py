"""An MCP tool's result as a model is given it: all of it once, with images and PDFs as files."""

from __future__ import annotations

from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from mcp import types

from studio.agents.exchange import PDF, as_text
from studio.agents.messages import read_json
from studio.engine.inline_files import Inline, from_base64
from studio.engine.parts import text_part
from studio.graph.fields import Json

_LONG = 200  # characters of a text that is not worth repeating


def for_model(result: types.CallToolResult) -> Json:
    files = [file for part in result.content if (file := _file(part))]
    said = in_words(result)
    return [text_part(as_text(said or "")), *files] if files else said


def in_words(result: types.CallToolResult) -> Json:
    data = result.structured_content
    if not result.content:
        return data
    lines = [_described(part) for part in result.content if not _file(part)]
    texts = [text for part in result.content if (text := _text(part)) is not None]
    if data is not None and not _is_told(data, texts):
        given = {text: "[given above]" for text in texts if len(text) > _LONG}
        given |= {binary: "[left out]" for part in result.content if (binary := _binary(part))}
        if not any(lines):
            return _replaced(data, given) if any(map(_file, result.content)) else data
        lines.append(as_text(_replaced(data, given)))
    return "\n".join(lines)


def _text(part: types.ContentBlock) -> str | None:
    return getattr(getattr(part, "resource", part), "text", None)


def _binary(part: types.ContentBlock) -> str | None:
    return getattr(part.resource, "blob", None) if hasattr(part, "resource") else getattr(part, "data", None)


def _file(part: types.ContentBlock) -> Inline | None:
    holder = getattr(part, "resource", part)
    media_type, binary = getattr(holder, "mime_type", None) or "", _binary(part)
    if binary and media_type.startswith(("image/", PDF)):
        name = unquote(PurePosixPath(urlsplit(str(getattr(holder, "uri", ""))).path).name)
        with suppress(ValueError):
            return from_base64(binary, media_type, name or None)
    return None


def _described(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent():
            return part.text
        case types.ResourceLink():
            size = part.size is not None and f"{part.size:,} bytes"
            return _note(
                f"Link to {part.uri}", part.title or part.name, part.mime_type, size, part.description
            )
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"{_note(f'Resource {resource.uri}', resource.mime_type)}\n{resource.text}"
        case types.EmbeddedResource(resource=resource):
            return _note(f"Resource {resource.uri} was left out", resource.mime_type, _size(part))
        case _:
            return _note(f"{part.type} content was left out", getattr(part, "mime_type", None), _size(part))


def _size(part: types.ContentBlock) -> str:
    return f"{len((_binary(part) or '').rstrip('=')) * 3 // 4:,} bytes"


def _note(what: str, *facts: object) -> str:
    known = ", ".join(str(fact) for fact in facts if fact)
    return f"[{what}: {known}]" if known else f"[{what}]"


def _is_told(data: Json, texts: list[str]) -> bool:
    """Servers repeat their data as text. They wrap a bare value under one key, and tell a list by items."""
    readings = [(text, _parsed(text)) for text in texts]
    if any(data in reading for reading in readings):
        return True
    if isinstance(data, dict) and len(data) == 1:
        [data] = data.values()
    items = data if isinstance(data, list) and data else [data]
    return any(data in reading for reading in readings) or (
        len(items) == len(readings) and all(item in each for item, each in zip(items, readings, strict=True))
    )


def _parsed(text: str) -> Json:
    try:
        return read_json(text)
    except ValueError:
        return text


def _replaced(data: Json, given: dict[str, str]) -> Json:
    if isinstance(data, dict):
        return {key: _replaced(value, given) for key, value in data.items()}
    if isinstance(data, list):
        return [_replaced(item, given) for item in data]
    return given.get(data, data) if isinstance(data, str) else data
