"""A reply to an `http` node that becomes a file: its content, its name and its media type."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import dataclass
from email.message import Message
from email.utils import collapse_rfc2231_value
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import unquote

from httpx2 import Response

from studio.engine.files import CHUNK_BYTES, MAX_FILE_BYTES, Files, too_large
from studio.graph.file_values import FileValue
from studio.secrets import redact
from studio.text.file_names import media_type_given, media_type_of, plain_name, suffix_of


@dataclass(frozen=True)
class Download:
    content: IO[bytes]
    name: str
    media_type: str

    def save(self, files: Files) -> FileValue:
        with self.content:
            return files.save(self.content, self.name, self.media_type)


async def download(response: Response, head: bytes, rest: AsyncIterator[bytes]) -> Download:
    name, media_type = labels(response)
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > MAX_FILE_BYTES:
        raise too_large(name)
    content = SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115
    try:
        content.write(head)
        async for chunk in rest:
            if content.tell() + len(chunk) > MAX_FILE_BYTES:
                raise too_large(name)
            content.write(chunk)
        content.seek(0)
    except BaseException:
        content.close()
        raise
    return Download(content, name, media_type)


def declared_type(response: Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def labels(response: Response) -> tuple[str, str]:
    """The name and the media type. A server that knows no better says text/plain or the like."""
    in_url = redact(response.url.raw_path.decode()).partition("?")[0].rstrip("/").rpartition("/")[2]
    name = plain_name(redact(_offered_name(response) or unquote(in_url) or "download"))
    media_type = declared_type(response)
    if media_type == "text/plain" or not suffix_of(media_type):
        media_type = media_type_given(name, media_type)
    return name if media_type_of(name) == media_type else name + suffix_of(media_type), media_type


def _offered_name(response: Response) -> str:
    """Of `filename` and `filename*`, the latter is the one that may hold any letter."""
    header = Message()
    header["content-disposition"] = response.headers.get("content-disposition", "")
    names = [value for key, value in header.get_params([], "content-disposition") if key == "filename"]
    return collapse_rfc2231_value(names[-1]) if names else ""
