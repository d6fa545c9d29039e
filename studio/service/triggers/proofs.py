"""The ways in which a request to a webhook proves that its sender has the secret."""

from __future__ import annotations

import hmac
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from time import time

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook, WebhookVerificationError

from studio.service.triggers.deliveries import Delivery

_BASE64 = re.compile(r"(whsec_)?[A-Za-z0-9+/]+=*")
_TOLERANCE_SECONDS = 300
_NO_PROOF = (
    "The request has no proof. Sign it by Standard Webhooks, with X-Hub-Signature-256 or with "
    "Stripe-Signature, or send the webhook's secret as Authorization: Bearer SECRET."
)


def why_unproven(delivery: Delivery, secret: str) -> str | None:
    """`None` if any proof that it carries holds."""
    faults = list(_faults(delivery.content, delivery.headers, secret))
    return None if None in faults else next(iter(faults), _NO_PROOF)


def _faults(content: bytes, headers: Mapping[str, str], secret: str) -> Iterator[str | None]:
    key = secret.encode(errors="surrogateescape")
    for prefix in ("webhook", "svix"):  # The standard grew out of Svix, whose senders keep its names.
        if f"{prefix}-signature" in headers:
            parts = ("id", "timestamp", "signature")
            yield _standard(
                content, {f"webhook-{p}": headers.get(f"{prefix}-{p}", "") for p in parts}, secret, key
            )
    if signature := headers.get("x-hub-signature-256"):
        is_signed = _equal(signature.lower(), b"sha256=" + _signed(key, content))
        yield None if is_signed else "X-Hub-Signature-256 does not fit the body and the secret."
    if signature := headers.get("stripe-signature"):
        yield _stripe(content, signature, key)
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        yield None if _equal(token.strip(), key) else "The bearer token is not the secret."
    elif scheme.lower() == "basic":
        yield None if hmac.compare_digest(_password(token), key) else "The password is not the secret."


def _standard(content: bytes, headers: dict[str, str], secret: str, key: bytes) -> str | None:
    fault = ""
    # The standard's secrets are base64. Senders take any other as it stands.
    for reading in (secret, key) if _BASE64.fullmatch(secret) else (key,):
        try:
            with suppress(ValueError, EmptyWebhookSecretError):
                Webhook(reading).verify(content, headers, json_parse=False)
                return None
        except WebhookVerificationError as error:
            fault = f": {str(error).lower()}"
    return f"The Standard Webhooks signature does not hold{fault}."


def _stripe(content: bytes, signature: str, key: bytes) -> str | None:
    """While a secret is being replaced, there is a `v1` for each."""
    parts = [(name.strip(), text) for name, _, text in (part.partition("=") for part in signature.split(","))]
    stamp = dict(parts).get("t", "")
    if not re.fullmatch("[0-9]{1,12}", stamp) or abs(time() - int(stamp)) > _TOLERANCE_SECONDS:
        return "Stripe-Signature has no time within 5 minutes of the server's."
    wanted = _signed(key, f"{stamp}.".encode() + content)
    is_signed = any(name == "v1" and _equal(text, wanted) for name, text in parts)
    return None if is_signed else "Stripe-Signature does not fit the body and the secret."


def _password(token: str) -> bytes:
    try:
        return b64decode(token).partition(b":")[2]
    except ValueError:
        return b""


def _signed(key: bytes, content: bytes) -> bytes:
    return hmac.digest(key, content, "sha256").hex().encode()


def _equal(given: str, wanted: bytes) -> bool:
    return hmac.compare_digest(given.encode("latin-1", errors="replace"), wanted)
