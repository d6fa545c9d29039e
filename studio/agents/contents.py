"""What one message holds, in our own form: text, or a list of parts with its files in the store."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from studio.agents.exchange import Message, as_text
from studio.engine.files import Files
from studio.engine.inline_files import address_in, fields_of, from_base64, stored_part
from studio.engine.parts import MEDIA, SILENT, TEXT, Part, file_part, kind_of, parts_in, text_part
from studio.engine.values import thaw
from studio.errors import AgentError
from studio.graph.fields import Json
from studio.graph.file_values import files_in, is_file

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)(?:;[\w.+-]+=[^;,\s]*)*;base64,([A-Za-z0-9+/_-]{40,}=*)")
_IN_MARKUP = re.compile(r"""[=(]\\?["']?$""")  # as in HTML, CSS and Markdown
_SHORT = 1_000  # characters of a data URL in markup that stays as it is


class BadContent(AgentError):
    _is_final = True  # another attempt would end the same way


def read_content(content: Json, files: Files, who: str) -> Json:
    """`who` begins a sentence about the content. Data is given as JSON, along with the files in it."""
    if isinstance(content, str) and ";base64," not in content:
        return content
    try:
        if (parts := parts_in(content)) is None:
            return "" if content is None else _read_data(content, files)
        return joined(each for part in parts for each in _read_part(part, files))
    except ValueError as error:
        raise BadContent(f"{who} has a part that cannot be sent: {error}.") from None


def read_result(result: Json, files: Files) -> Json:
    """A tool's result is data, unless it is text parts and files, as an MCP server's is."""
    others = [item for item in result if not is_file(item)] if isinstance(result, list) else []
    if (
        others
        and len(others) < len(result)
        and all(kind_of(it) == "text" for it in others)
        and parts_in(others)
    ):
        return read_content(result, files, "The result")
    return _read_data(result, files)


def read_prompt(text: str, values: Json, files: Files) -> Json:
    """A rendered template. A file among its `values` that it printed is named, and sent as a file."""
    printed = {as_text(file): file for file in files_in(values)} if '"sha256"' in text else {}
    printed = {shown: file for shown, file in printed.items() if shown in text}
    for shown, file in printed.items():
        text = text.replace(shown, json.dumps(file["name"], ensure_ascii=False))
    return joined([*_read_text(text, files), *(file_part(thaw(file)) for file in printed.values())])


def _read_data(value: Json, files: Files) -> Json:
    text = as_text(value)
    found = files_in(value) if '"sha256"' in text else ()
    return joined([*_read_text(text, files), *(file_part(thaw(file)) for file in found)])


def joined(parts: Iterable[Part]) -> Json:
    """Parts as content, which is plain text unless there is more than text in it."""
    listed = list(parts)
    if all(part["type"] == "text" for part in listed):
        return "\n\n".join(part["text"] for part in listed)
    return [part for part in listed if part["type"] != "text" or part["text"].strip()]


def as_parts(content: Json) -> list[Part]:
    """The parts of content that is in our own form."""
    return list(content) if isinstance(content, list) else [text_part(content)] if content else []


def _read_part(part: Json, files: Files) -> list[Part]:
    kind = kind_of(part)
    if kind in SILENT:
        return []
    if kind in TEXT and isinstance(part.get("text"), str):
        return _read_text(part["text"], files)
    if kind not in MEDIA:
        what = f'its type is "{kind}"' if kind else "it has no type"
        raise ValueError(f'{what}, and a model is sent only "text", "image_url" and "file" parts')
    if is_file((part := stored_part(part, files)).get("file")):
        return [file_part(thaw(part["file"])) | _detail(part)]
    address = address_in(part)
    if address is None:
        raise ValueError("it holds no file. Give a file's value or a data: URL, and not a provider's file id")
    if not address.lower().startswith(("http://", "https://")):
        raise ValueError(f'"{address[:60]}" is neither a data: URL nor an http(s) address')
    if "image" not in kind:
        raise ValueError("only an image can be given by its address. Download the file with an `http` node")
    return [{"type": "image_url", "image_url": {"url": address} | _detail(part)}]


def _detail(part: Part) -> dict[str, Json]:
    return {"detail": detail} if (detail := fields_of(part).get("detail")) else {}


def _read_text(text: str, files: Files) -> list[Part]:
    """A text, with a file in the place of each `data:` URL. To a model, base64 is only expensive noise."""
    parts, said, end = [], "", 0
    for url in _DATA_URL.finditer(text) if ";base64," in text else ():
        said += text[end : url.start()]
        end, media_type = url.end(), url[1].lower()
        is_shown = media_type.startswith(("image/", "application/pdf")) and "svg" not in media_type
        if is_shown and not _IN_MARKUP.search(said[-3:]) and len(url[2].rstrip("=")) % 4 != 1:
            parts += [text_part(said), file_part(from_base64(url[2], media_type).stored(files))]
            said = ""
        else:
            said += url[0] if len(url[0]) <= _SHORT else f"[{media_type} data was left out]"
    return [*parts, text_part(said + text[end:])]


def unsent(parts: Iterable[Part], messages: Sequence[Message]) -> list[Part]:
    """Each of the parts once, but for those that the user's messages hold already."""
    known = [it["content"] for it in messages if it["role"] == "user" and isinstance(it["content"], list)]
    sent, new = [part for content in known for part in content], list[Part]()
    for part in parts:
        if part not in sent and part not in new:
            new.append(part)
    return new


def with_files(messages: list[Message], parts: Iterable[Part]) -> list[Message]:
    """The messages, with the parts in the user's last one."""
    if not (parts := unsent(parts, messages)):
        return messages
    at = max((index for index, each in enumerate(messages) if each["role"] == "user"), default=None)
    if at is None:
        return [*messages, {"role": "user", "content": list(parts)}]
    fuller = {**messages[at], "content": joined([*as_parts(messages[at]["content"]), *parts])}
    return [*messages[:at], fuller, *messages[at + 1 :]]


def attached(value: object, files: Files, who: str) -> Iterator[Part]:
    """The parts for what `attach` gives: a file, a list of them, or nothing."""
    if value is None or (isinstance(value, str) and not value):
        return
    if isinstance(value, Path):
        yield file_part(files.save(value, value.name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from attached(item, files, who)
    elif isinstance(value, str) and value.startswith("data:"):
        yield from read_content([{"type": "image_url", "image_url": value}], files, who)
    elif is_file(value):
        yield file_part(thaw(value))
    else:
        shown = f'the text "{value[:60]}"' if isinstance(value, str) else f"{value!r:.60}"
        raise BadContent(
            f"{who} gives {shown}, which is not a file. "
            "Give the value of a channel whose type is file, or a list of such values."
        )
