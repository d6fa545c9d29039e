"""A request to a webhook: its proof, and what expressions see of it."""

from __future__ import annotations

import hmac
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import HTTP
from urllib.parse import parse_qsl

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook, WebhookVerificationError

from studio.errors import InputError
from studio.graph.fields import Json
from studio.text.strict_json import parse_json

PROOF = re.compile("authorization|cookie|signature")
_BASE64 = re.compile(r"(whsec_)?[A-Za-z0-9+/]+=*")
_MOST_FIELDS = 1000
_NO_PROOF = (
    "The request has no proof. Sign it by Standard Webhooks or with X-Hub-Signature-256, "
    "or send the webhook's secret as Authorization: Bearer SECRET."
)

SaveFile = Callable[[bytes, str], Json]


@dataclass(frozen=True)
class Delivery:
    content: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)  # by names in lower case, read as Latin-1
    query: str = ""

    def why_unproven(self, secret: str) -> str | None:
        """`None` if any proof that it carries holds."""
        key, headers, faults = secret.encode(errors="surrogateescape"), self.headers, []
        if "webhook-signature" in headers:
            faults.append(self._standard_fault(secret, key))
        if signature := headers.get("x-hub-signature-256"):
            is_signed = _equal(
                signature.lower(), f"sha256={hmac.digest(key, self.content, 'sha256').hex()}".encode()
            )
            faults.append(None if is_signed else "X-Hub-Signature-256 does not fit the body and the secret.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            faults.append(None if _equal(token.strip(), key) else "The bearer token is not the secret.")
        return None if None in faults else next(iter(faults), _NO_PROOF)

    def _standard_fault(self, secret: str, key: bytes) -> str | None:
        fault = ""
        # The standard's secrets are base64. Senders take any other as it stands.
        for reading in (secret, key) if _BASE64.fullmatch(secret) else (key,):
            try:
                with suppress(ValueError, EmptyWebhookSecretError):
                    Webhook(reading).verify(self.content, dict(self.headers), json_parse=False)
                    return None
            except WebhookVerificationError as error:
                fault = f": {str(error).lower()}"
        return f"The Standard Webhooks signature does not hold{fault}."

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
                    reason = str(error).partition("; use sys.")[0]
                    raise InputError(f"The body cannot be read as JSON. {reason}.") from None
        return _form(text) if kind == "application/x-www-form-urlencoded" else text


def _equal(given: str, wanted: bytes) -> bool:
    return hmac.compare_digest(given.encode("latin-1", errors="replace"), wanted)


def _message(content: bytes) -> EmailMessage:
    return BytesParser(EmailMessage, policy=HTTP).parsebytes(content)


def _decoded(content: bytes, about: EmailMessage) -> str:
    charset = about.get_content_charset("utf-8")
    try:
        return content.decode(charset).removeprefix("\ufeff")
    except (ValueError, LookupError):
        raise InputError(f"The body is not text in {charset:.40}. Send JSON, a form or text.") from None


def _form(text: str) -> dict[str, Json]:
    try:
        return _grouped(parse_qsl(text, True, errors="strict", max_num_fields=_MOST_FIELDS))
    except ValueError:
        raise InputError(f"A form or a query holds up to {_MOST_FIELDS:,} fields, in UTF-8.") from None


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
