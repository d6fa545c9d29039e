"""Reading the reply to an `http` node: into a value for the state, or into an error for its handler."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import time

from httpx2 import Headers, HTTPError, Response

from studio.agents.exchange import as_text
from studio.agents.messages import read_json
from studio.engine.failures import DetailedError, clipped
from studio.engine.values import Unstorable, freeze
from studio.graph.fields import Json
from studio.secrets import redact, redact_json

MAX_BYTES = 10_000_000  # once decompressed
MAX_ERROR_BODY = 200_000  # characters


class HttpError(DetailedError):
    """A request failed, or its reply cannot go into the state."""


async def read(response: Response) -> Json:
    if not response.is_success:
        raise await _refusal(response)
    status = response.status_code
    if len(content := await _content(response)) > MAX_BYTES:
        raise HttpError(
            f"The reply is larger than {MAX_BYTES // 10**6} MB. Fetch it in a function node.", status=status
        )
    text = _text(response, content)
    if _is_json(response):
        try:
            return read_json(text) if text.strip() else None
        except ValueError as error:
            message = f"The reply claims to be JSON, but is not ({error})."
            raise HttpError(message, status=status, body=_error_body(response, text)) from None
    if "\0" in text:
        message = (
            f"The reply ({_media_type(response) or 'no type'}) is not text. Fetch it in a function node."
        )
        raise HttpError(message, status=status)
    return text


async def _refusal(response: Response) -> HttpError:
    body = None
    with suppress(HTTPError):  # the status says more than that its body broke off
        body = _error_body(response, _text(response, await _content(response)))
    details = {"status": response.status_code, "body": body}
    message = f"The server answered {response.status_code} {response.reason_phrase}".strip()
    if seconds := _retry_after(response.headers):
        details["retry_after"] = seconds
        message += f", and asks for a wait of {seconds:g} s"
    said = "" if body is None else " ".join(as_text(body).split())[:300]
    return HttpError(f"{message}. {said}".strip(), **details)


async def _content(response: Response) -> bytes:
    """The body, up to a little past the limit."""
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_BYTES:
            break
    return bytes(content)


def _media_type(response: Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _is_json(response: Response) -> bool:
    return _media_type(response).endswith("json") and not _media_type(response).endswith("ndjson")


def _text(response: Response, content: bytes) -> str:
    encoding = response.encoding
    if response.charset_encoding is None and _media_type(response).endswith(("html", "xml", "csv")):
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
