"""Naming the cause when a provider gives no usable reply, in the same words for every provider."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pydantic_ai import exceptions as raised
from pydantic_ai.messages import ModelResponse

from studio.agents.exchange import Response
from studio.agents.failures import RATE_LIMITED, ModelError, lack_of_files
from studio.agents.providers import Endpoint
from studio.errors import AgentError, StudioError
from studio.secrets import redact

# Compatible servers each word this in their own way.
_OVERLONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)


def explain(error: Exception, endpoint: Endpoint, started: bool) -> StudioError:
    """Our error for a provider's. `started` tells whether any of the reply had arrived."""
    if isinstance(error, StudioError):
        return error
    if isinstance(error, raised.UserError):
        return AgentError(redact(f'The model "{endpoint.model}" cannot take this request: {error}'))
    if advice := lack_of_files(error):
        return AgentError(advice)
    reported = _provider_message(error)
    status = error.status_code if isinstance(error, raised.ModelHTTPError) and not started else None
    unsent = isinstance(error, raised.ModelConnectionError) and error.phase in ("pool", "connect")
    outcome, message = _cause(error, endpoint, status, unsent, reported)
    return ModelError(
        redact(f"{message} ({f'HTTP {status}: ' if status else ''}{reported})"),
        outcome,
        refused=unsent or status is not None,
        retry_after=_retry_after(error),
    )


def _cause(
    error: Exception, endpoint: Endpoint, status: int | None, unsent: bool, reported: str
) -> tuple[str, str]:
    place, model = endpoint.place, endpoint.model
    if unsent:
        return "unreachable", f"There is no connection to {place}. Check the address, and that it is up."
    if isinstance(error, raised.ModelQuotaExceededError):
        return "no_credit", f"The account at {place} is out of credit or quota."
    if isinstance(error, raised.ModelRateLimitError) or status == 429:
        return RATE_LIMITED, f"The rate limit of {place} was reached."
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
    if isinstance(error, raised.ModelTimeoutError | raised.ModelRequestTimeout):
        return "timed_out", f"The request to {place} timed out."
    if isinstance(error, raised.ModelUnavailableError | raised.ModelServerError) or (status or 0) >= 500:
        return (
            "unavailable",
            f"The service at {place} failed or is overloaded. A `retry` on the node may help.",
        )
    if status:
        return "refused", f"The request was refused by {place}."
    if isinstance(error, raised.ModelConnectionError):
        return "dropped", _dropped(place)
    return "unreadable", f"The reply from {place} could not be read."


def _retry_after(error: Exception) -> float | None:
    """The wait that the server asks for, even a fraction, which HTTP forbids and pydantic-ai ignores."""
    seconds: float | None = getattr(error, "retry_after", None)
    header = (getattr(error, "headers", None) or {}).get("retry-after", "")
    return float(header) if seconds is None and re.fullmatch(r"\d+\.\d+", header) else seconds


def _dropped(place: str) -> str:
    return f"The stream from {place} was dropped before the reply's end. A `retry` on the node may help."


def _provider_message(error: Exception) -> str:
    """The provider's own words, out of the envelope that each wraps them in."""
    words = getattr(error, "body", None) or str(error) or type(error).__name__
    while isinstance(words, Mapping) and (inner := words.get("error") or words.get("message")):
        words = inner
    # Redacted before it is cut, or half a key could stay.
    return " ".join(redact(str(words)).split())[:400]


def check_ending(reply: ModelResponse, response: Response, endpoint: Endpoint) -> None:
    """Raise if the reply was cut short, so that it is never taken for a short answer."""
    reason = (reply.provider_details or {}).get("finish_reason")
    if reply.finish_reason == "length":
        message = "The reply was cut off at the token limit. Raise `max_tokens` in the agent's settings."
        raise ModelError(message, "cut_off", usage=response.usage)
    if reply.finish_reason == "content_filter":
        message = f"The reply was withheld by the content filter of {endpoint.place}, or the model declined."
        raise ModelError(message, "filtered", usage=response.usage)
    if reply.finish_reason == "error":
        message = f'The model "{endpoint.model}" gave up on its reply ({reason or "no reason was given"}).'
        raise ModelError(message, "failed", usage=response.usage)
    if reply.state != "complete" or not (reply.finish_reason or reason):
        raise ModelError(_dropped(endpoint.place), "dropped")
