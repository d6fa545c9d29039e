"""Naming the cause when a provider gives no usable reply, in the same words for every provider."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic_ai import exceptions as raised

from studio.agents.exchange import Usage
from studio.agents.failures import RATE_LIMITED, TIMED_OUT, ModelError, causes, lack_of_files
from studio.agents.network.proxies import proxy_trouble
from studio.agents.remote.endpoint import Endpoint
from studio.agents.remote.silence import timeout_of
from studio.errors import AgentError, StudioError
from studio.secrets import redact

# Compatible servers each word these in their own way.
_OVERLONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_OVER_THE_RATE = re.compile(r"request too large for", re.IGNORECASE)
_REGION = re.compile(
    r"(unsupported|not (available|supported|allowed) (in|from)) (\w+ )?(countr|region|location|territor)"
    r"|(country|region|location|territory) (is )?not supported",
    re.IGNORECASE,
)
_ABOUT_THE_KEY = re.compile(r"key|token|credential|authenticat", re.IGNORECASE)
_BASE64 = re.compile(r"(?<=base64,)[\w+/=-]+|[\w+/=-]{200,}")  # some servers quote the request
_TRY_AGAIN = re.compile(r"try again in (?:(\d+)m)?(\d+(?:\.\d+)?) ?(ms|s)", re.IGNORECASE)


def explain(
    error: Exception, endpoint: Endpoint, settings: Mapping[str, Any], started: bool, usage: Usage | None
) -> StudioError:
    """Our error for a provider's. `started` tells whether the model had begun its reply."""
    if ours := next((cause for cause in causes(error) if isinstance(cause, StudioError)), None):
        return ours if started or isinstance(ours, ModelError) else AgentError(str(ours))
    if isinstance(error, raised.UserError):
        return AgentError(redact(f'The model "{endpoint.model}" cannot take this request: {error}'))
    if advice := lack_of_files(error):
        return AgentError(advice)
    if advice := proxy_trouble(error):
        return ModelError(advice, "unreachable", refused=True)
    if message := _out_of_time(error, endpoint.place, settings):
        return ModelError(redact(message), TIMED_OUT, usage=usage)
    reported = _provider_message(error)
    status = error.status_code if isinstance(error, raised.ModelHTTPError) else None
    in_stream = getattr(error, "in_stream", False)
    outcome, message = _cause(error, endpoint, status, reported)
    return ModelError(
        redact(f"{message} ({f'HTTP {status}: ' if status and not in_stream else ''}{reported})"),
        outcome,
        refused=_is_unsent(error) or (status is not None and not started),
        usage=usage,
        retry_after=_retry_after(error, reported),
        status=None if in_stream else status,
        reported=reported,
    )


def _is_unsent(error: Exception) -> bool:
    return isinstance(error, raised.ModelConnectionError) and error.phase in ("pool", "connect")


def _out_of_time(error: Exception, place: str, settings: Mapping[str, Any]) -> str | None:
    if isinstance(error, raised.ModelRequestTimeout):
        return (
            f"The request to {place} timed out after {error.timeout:g} s. "
            f"To wait longer, raise `{error.setting}` in the agent's settings."
        )
    is_ours = isinstance(error, raised.ModelTimeoutError) and not isinstance(error, raised.ModelHTTPError)
    if not is_ours or _is_unsent(error) or (seconds := timeout_of(settings)) is None:
        return None
    advice = "To wait longer, raise" if "timeout" in settings else "That is the default. To change it, set"
    return (
        f"The request to {place} timed out: it said nothing for {seconds:g} s. "
        f"{advice} `timeout` in the agent's settings."
    )


def _cause(error: Exception, endpoint: Endpoint, status: int | None, reported: str) -> tuple[str, str]:
    place, model = endpoint.place, endpoint.model
    if _is_unsent(error):
        return "unreachable", f"There is no connection to {place}. Check the address, and that it is up."
    if isinstance(error, raised.ModelQuotaExceededError):
        return "no_credit", f"The account at {place} is out of credit or quota."
    if status in (413, 429) and _OVER_THE_RATE.search(reported):
        return "too_long", (
            f"This one request is over the account's rate limit at {place}, so waiting will not help. "
            "Shorten the prompt, lower `max_tokens`, or have the limit raised."
        )
    if isinstance(error, raised.ModelRateLimitError) or status == 429:
        return RATE_LIMITED, f"The rate limit of {place} was reached."
    if status in (400, 403, 451) and _REGION.search(reported):
        return "refused", f'"{model}" is not offered by {place} in the region that the request came from.'
    if status == 403 and not _ABOUT_THE_KEY.search(reported):
        hint = "" if endpoint.key else f" No key was sent: if it needs one, set {endpoint.variable}."
        return "refused", f"This account, region or request is not allowed by {place}.{hint}"
    if isinstance(error, raised.ModelAuthenticationError) or status in (401, 403):
        if endpoint.key is not None:
            return "bad_key", f"The key in {endpoint.variable} was not accepted by {place}."
        return (
            "bad_key",
            f"The key for {place} is missing. Set {endpoint.variable}, or name one in `api_key_env`.",
        )
    if isinstance(error, raised.ModelContextWindowExceededError) or _OVERLONG.search(reported):
        return "too_long", (
            f'The request is too long for the context window of "{model}". '
            "Shorten the prompt, or set `keep` on the messages channel."
        )
    if isinstance(error, raised.ModelNotFoundError) or status == 404:
        return (
            "unknown_model",
            f'The model "{model}" was not found at {place}. Check its name, and any base_url.',
        )
    if isinstance(error, raised.ModelTimeoutError):
        return TIMED_OUT, f"The request to {place} timed out."
    if isinstance(error, raised.ModelUnavailableError | raised.ModelServerError) or (status or 0) >= 500:
        return (
            "unavailable",
            f"The service at {place} failed or is overloaded. A `retry` on the node may help.",
        )
    if status:
        return "refused", f"The request was refused by {place}."
    if isinstance(error, raised.ModelConnectionError | raised.ModelEmptyResponseError):
        return "dropped", dropped(place)
    if getattr(error, "in_stream", False):
        return "failed", f"The service at {place} ended the reply with an error."
    return "unreadable", f"The reply from {place} could not be read."


def _retry_after(error: Exception, reported: str) -> float | None:
    """The wait that the server asks for. Within a stream, it can only ask in words."""
    seconds: float | None = getattr(error, "retry_after", None)
    if seconds is not None:
        return seconds
    header = (getattr(error, "headers", None) or {}).get("retry-after", "")
    if re.fullmatch(r"\d+\.\d+", header):  # HTTP forbids a fraction, so pydantic-ai ignores it
        return float(header)
    if getattr(error, "in_stream", False) and (asked := _TRY_AGAIN.search(reported)):
        return 60 * int(asked[1] or 0) + float(asked[2]) / (1000 if asked[3] == "ms" else 1)
    return None


def dropped(place: str) -> str:
    return f"The stream from {place} was dropped before the reply's end. A `retry` on the node may help."


def _provider_message(error: Exception) -> str:
    words = _unwrapped(getattr(error, "body", None) or str(error) or type(error).__name__)
    for cause in causes(error):
        match getattr(cause, "body", None):
            # OpenRouter's own message is only "Provider returned error".
            case {"metadata": {"raw": raw} as more} | {"error": {"metadata": {"raw": raw} as more}} if raw:
                return quoted(f"{words}. {more.get('provider_name') or 'It'} said: {_unwrapped(raw)}")
    return quoted(words)


def _unwrapped(words: object) -> object:
    """The provider's own words, out of the envelope that each wraps them in."""
    with suppress(ValueError):
        words = json.loads(words) if isinstance(words, str) else words
    while isinstance(words, Mapping) and (inner := words.get("error") or words.get("message")):
        words = inner
    return words


def quoted(words: object) -> str:
    # Redacted before it is cut, or half a key could stay.
    return " ".join(_BASE64.sub("…", redact(str(words))).split())[:400]
