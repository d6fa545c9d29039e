"""A request to a webhook: what expressions see of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import HTTP
from urllib.parse import parse_qsl

from studio.errors import InputError
from studio.graph.fields import Json
from studio.text.strict_json import parse_json

PROOF = re.compile("authorization|cookie|signature")
_MOST_FIELDS = 1000

SaveFile = Callable[[bytes, str], Json]


@dataclass(frozen=True)
class Delivery:
    content: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)  # by names in lower case, read as Latin-1
    query: str = ""

    def variables(self, save: SaveFile, secret: str | None = None) -> dict[str, Json]:
        """`body`, `headers` and `query`, with no proof among them. Raises `InputError`."""
        headers = {name: text for name, text in self.headers.items() if not PROOF.search(name)}
        try:
            body = self._body(save)
        except (IndexError, RecursionError, ValueError):  # how `email` meets some malformed headers
            raise InputError("The Content-Type, or a header in the form, is malformed.") from None
        return {
            "body": body,
            "headers": {name: text for name, text in headers.items() if text != secret},
            "query": {name: value for name, value in _form(self.query).items() if value != secret},
        }

    def _body(self, save: SaveFile) -> Json:
        if not self.content.strip():
            return None
        head = f"Content-Type: {self.headers.get('content-type', 'unknown/unknown')}\r\n\r\n".encode()
        kind = (about := _message(head)).get_content_type()
        if kind == "multipart/form-data":
            return _grouped(_parts(_message(head + self.content), save))
        text = _decoded(self.content, about)
        is_json = kind.endswith(("/json", "+json"))
        # `curl -d` calls whatever it sends a form.
        if is_json or (not kind.startswith("text/") and text.lstrip().startswith(("{", "["))):
            try:
                return parse_json(text, unique_keys=False)
            except ValueError as error:
                if is_json:
                    raise _not_json(error) from None
        if kind != "application/x-www-form-urlencoded":
            return text
        form = _form(text, about.get_content_charset("utf-8"))
        # Unless told otherwise, GitHub wraps its JSON in a form.
        if "x-github-event" in self.headers and isinstance(payload := form.get("payload"), str):
            try:
                return parse_json(payload, unique_keys=False)
            except ValueError as error:
                raise _not_json(error) from None
        return form


def _not_json(error: ValueError) -> InputError:
    return InputError(f"The body cannot be read as JSON. {str(error).partition('; use sys.')[0]}.")


def _message(content: bytes) -> EmailMessage:
    return BytesParser(EmailMessage, policy=HTTP).parsebytes(content)


def _decoded(content: bytes, about: EmailMessage) -> str:
    charset = about.get_content_charset("utf-8")
    try:
        return content.decode(charset).removeprefix("\ufeff")
    except (ValueError, LookupError):
        raise InputError(f"The body is not text in {charset:.40}. Send JSON, a form or text.") from None


def _form(text: str, charset: str = "utf-8") -> dict[str, Json]:
    try:
        return _grouped(parse_qsl(text, True, encoding=charset, errors="strict", max_num_fields=_MOST_FIELDS))
    except ValueError:
        raise InputError(
            f"A form or a query holds up to {_MOST_FIELDS:,} fields, in {charset.upper():.40}."
        ) from None


def _parts(form: EmailMessage, save: SaveFile) -> Iterator[tuple[str, Json]]:
    parts = list(form.iter_parts())
    if form.defects or len(parts) > _MOST_FIELDS:
        raise InputError(f"The body is not a whole multipart form of up to {_MOST_FIELDS:,} fields.")
    for part in parts:
        name, content = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        if not (isinstance(name, str) and isinstance(content, bytes) and isinstance(part, EmailMessage)):
            raise InputError("A part of the form has no name, or has parts of its own.")
        yield name, save(content, file) if (file := part.get_filename()) else _decoded(content, part)


def _grouped(fields: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """A name that is given several times has a list."""
    found: dict[str, list[Json]] = {}
    for name, value in fields:
        found.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}
