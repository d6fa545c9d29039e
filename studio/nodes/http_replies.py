"""Reading the reply to an `http` node: into a value for the state, or into an error for its handler."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import time

from httpx2 import Headers, HTTPError, Response

from studio.agents.exchange import as_text
from studio.agents.messages import read_json
from studio.engine.failures import DetailedError, clipped
from studio.engine.values import Unstorable, freeze
from studio.errors import FileTooLarge
from studio.graph.channels import ChannelType
from studio.graph.fields import Json
from studio.nodes.http_downloads import Download, declared_type, download, labels
from studio.secrets import redact, redact_json
from studio.text.file_names import is_binary

MAX_BYTES = 10_000_000  # once decompressed
MAX_ERROR_BODY = 200_000  # characters

_HOLD_FILES = ("any", "object", "list")
# With such a type, the url's suffix does not count. Many servers call CSV an Excel file.
_MAY_BE_TEXT = re.compile(r"^text/|(xml|json|yaml|javascript|urlencoded|ms-excel)$")
_AS_A_FILE = "Give its `into` channel the type file."


class HttpError(DetailedError):
    """A request failed, or its reply cannot go into the state."""


async def read(response: Response, wanted: ChannelType) -> Json | Download:
    """`wanted` is the type of the channel that gets the reply."""
    if not response.is_success:
        raise await _refusal(response)
    status, chunks = response.status_code, response.aiter_bytes()
    try:
        if wanted == "file":
            has_no_body = status in (204, 205) or response.request.method == "HEAD"
            return None if has_no_body else await download(response, b"", chunks)
        content = await _content(chunks)
        if wanted in _HOLD_FILES and _is_binary(response, content):
            return await download(response, content, chunks)
    except FileTooLarge as error:
        raise HttpError(str(error), status=status) from None
    if len(content) > MAX_BYTES:
        raise HttpError(f"The reply is larger than {MAX_BYTES // 10**6} MB. {_AS_A_FILE}", status=status)
    text = _text(response, content)
    if _is_json(response):
        try:
            return read_json(text) if text.strip() else None
        except ValueError as error:
            message = f"The reply claims to be JSON, but is not ({error})."
            raise HttpError(message, status=status, body=_error_body(response, text)) from None
    if "\0" in text:
        message = f"The reply ({declared_type(response) or 'no type'}) is not text. {_AS_A_FILE}"
        raise HttpError(message, status=status)
    return text


def _is_binary(response: Response, content: bytes) -> bool:
    if not content or _is_json(response):
        return False
    if not _MAY_BE_TEXT.search(declared_type(response)) and is_binary(labels(response)[1]):
        return True
    return b"\0" in content and "\0" in _text(response, content)  # UTF-16 has such bytes


async def _refusal(response: Response) -> HttpError:
    body = None
    with suppress(HTTPError):  # the status says more than that its body broke off
        body = _error_body(response, _text(response, await _content(response.aiter_bytes())))
    details = {"status": response.status_code, "body": body}
    message = f"The server answered {response.status_code} {response.reason_phrase}".strip()
    if seconds := _retry_after(response.headers):
        details["retry_after"] = seconds
        message += f", and asks for a wait of {seconds:g} s"
    said = "" if body is None else " ".join(as_text(body).split())[:300]
    return HttpError(f"{message}. {said}".strip(), **details)


async def _content(chunks: AsyncIterator[bytes]) -> bytes:
    """The body, up to a little past the limit."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > MAX_BYTES:
            break
    return bytes(content)


def _is_json(response: Response) -> bool:
    return declared_type(response).endswith("json") and not declared_type(response).endswith("ndjson")


def _text(response: Response, content: bytes) -> str:
    encoding = response.encoding
    if response.charset_encoding is None and declared_type(response).endswith(("html", "xml", "csv")):
        import chardet  # only here, since it is slow to load

        # It reads a byte-order mark, a meta tag or an XML declaration before it guesses.
        encoding = chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)["encoding"]
    try:
        return content.decode(encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    except LookupError:
        message = f'The reply names "{encoding}" as its charset, which is none. Fetch it in a function node.'
        raise HttpError(message, status=response.status_code) from None


def _error_body(response: Response, text: str) -> Json:
    if not text or "\0" in text:
        return None
    if _is_json(response) and len(text) <= MAX_ERROR_BODY:
        with suppress(ValueError, Unstorable):
            return redact_json(freeze(read_json(text)))
    return clipped(redact(text), MAX_ERROR_BODY)


def _retry_after(headers: Headers) -> float | None:
    asked = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", asked):
        return float(asked)
    if (until := _moment(asked)) is None:
        return None
    now = _moment(headers.get("date", "")) or time()  # the server's clock may differ from ours
    return max(round(until - now, 1), 0)


def _moment(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
